"""`netsteward demo --check`: each controller, seen from outside."""

import json
from collections.abc import Callable

import dnslib
import tenacity

from netsteward.demo.control_plane import KubectlFailed
from netsteward.demo.stack import Stack

_PATIENCE = 60


class Mismatch(Exception):
    pass


FAILURES = (Mismatch, KubectlFailed, OSError)


@tenacity.retry(
    retry=tenacity.retry_if_exception_type(FAILURES),
    wait=tenacity.wait_fixed(0.2),
    stop=tenacity.stop_after_delay(_PATIENCE),
    reraise=True,
)
def _expect(observe: Callable[[], str], expected: str) -> None:
    if (actual := observe()) != expected:
        raise Mismatch(f"expected {expected!r}, got {actual!r}")


def _addresses(stack: Stack, name: str) -> str:
    reply = dnslib.DNSRecord.question(name).send("127.0.0.1", stack.dns_port, timeout=2)
    return " ".join(sorted(str(record.rdata) for record in dnslib.DNSRecord.parse(reply).rr))


def _expect_field(stack: Stack, objects: str, path: str, expected: str) -> None:
    _expect(lambda: stack.plane.kubectl("get", *objects.split(), f"-ojsonpath={path}"), expected)


def _expect_ready(stack: Stack, resource: str) -> None:
    _expect_field(stack, resource, '{.status.conditions[?(@.type=="Ready")].status}', "True")


def dns(stack: Stack) -> str:
    _expect(lambda: _addresses(stack, "web.default.svc.cluster.local"), "10.96.0.80")
    _expect(lambda: _addresses(stack, "db.default.svc.cluster.local"), "10.244.0.10 10.244.0.11")
    _expect_ready(stack, "clusterdnspolicy/site")
    _expect(lambda: _addresses(stack, "shop.apps.example.com"), "10.96.0.80")
    _expect(lambda: _addresses(stack, "www.example.com"), "192.0.2.80")
    return "Services resolve, and a ClusterDNSPolicy rewrites a name and answers an Ingress's"


def dnsconfig(stack: Stack) -> str:
    edit = json.dumps({"data": {"hosts": "198.51.100.7 printer.example"}})
    stack.plane.kubectl("-nkube-system", "patch", "configmap/kube-dns", "-p", edit)
    _expect(lambda: _addresses(stack, "printer.example"), "198.51.100.7")
    return "an edit of the ConfigMap takes effect"


def egress(stack: Stack) -> str:
    _expect_ready(stack, "networkegress/billing")
    slices = "endpointslices -l kubernetes.io/service-name=billing"
    _expect_field(stack, slices, "{.items[*].endpoints[*].addresses[*]}", "10.244.0.20")
    return "a NetworkEgress is Ready, and its Service leads to the router"


def firewall(stack: Stack) -> str:
    _expect_ready(stack, "clusterfirewall/ssh")
    _expect_field(stack, "nodefirewall/ssh-edge-1", "{.spec.rules[*].name}", "office rest")
    _expect_field(stack, "nodefirewall/ssh-worker-1", "{.spec.rules[*].name}", "rest")
    _expect_field(stack, "addressset/nodes", "{.status.addresses[*]}", "192.0.2.11 192.0.2.12")
    _expect_ready(stack, "clusterfirewall/overlay")
    return "a ClusterFirewall is Ready, each node has its rules, and an AddressSet has the nodes"


def nodelocaldns(stack: Stack) -> str:
    daemon_set = "-nkube-system daemonset/node-local-dns"
    _expect_field(stack, daemon_set, "{.status.desiredNumberScheduled}", "2")
    return "the node cache's DaemonSet is installed for both nodes"


CHECKS = (dns, dnsconfig, egress, firewall, nodelocaldns)
"""Named as the controllers are. Each returns what it saw, or raises one of `FAILURES`."""
