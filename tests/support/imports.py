"""The real CoreDNS with any Corefile, and a replica that runs what `dns import` made of it."""

import contextlib

from api.dnspolicy.spec import CLUSTER_DNS_POLICY_CRD
from netsteward.demo import binaries
from netsteward.demo.process import Process, free_port
from tests.support.dns_coredns import VERSION
from tests.support.replica import Replica

_OF_THE_POD = "--metrics-bind-address", "--dns-lameduck"


def connection_of(cluster):
    """The option of the kubernetes plugin."""
    return f"kubeconfig {cluster.plane.kubeconfig} local"


@contextlib.contextmanager
def coredns(text, folder):
    (path := folder / "Corefile.running").write_text(text)
    program = binaries.fetch(f"coredns=={VERSION}") / "coredns"
    process = Process([program, "-conf", path], folder / "coredns.log")
    try:
        # It prints its version once it has read the cluster, and listens.
        process.wait_until(lambda: f"CoreDNS-{VERSION}" in process.log.read_text())
        yield
    finally:
        process.stop()


@contextlib.contextmanager
def installed(cluster, found, *flags, host="127.0.0.1"):
    """`found` is the import's JSON. Its ConfigMap goes into a namespace of its own."""
    namespace, port = cluster.new_namespace(), free_port()
    cluster.install_crds([CLUSTER_DNS_POLICY_CRD.definition()])
    cluster.create(found["configMap"] | {"metadata": {"name": "dns", "namespace": namespace}})
    flags = (
        *(flag for flag in found["flags"] if not flag.startswith(_OF_THE_POD)),
        f"--dns-config-map={namespace}/dns",
        f"--dns-bind-address={host}:{port}",
        *flags,
    )
    assert not any("/etc/resolv.conf" in flag for flag in flags)
    with contextlib.ExitStack() as stack:
        for each in found["objects"]:
            cluster.create(each, fieldValidation="Strict")
            stack.callback(cluster.delete, each["kind"], each["metadata"]["name"])
        replica = stack.enter_context(Replica(cluster, "dns,dnsconfig", *flags))
        replica.dns_port = port
        yield replica
