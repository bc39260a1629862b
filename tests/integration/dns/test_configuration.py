"""The ConfigMap and resolv.conf, applied to a running replica."""

import contextlib
import json
import signal
from types import SimpleNamespace

import pytest

from netsteward.demo.process import free_port
from tests.support.config_maps import config_map
from tests.support.dns import alias, ask, endpoint, endpoint_slice, result, service
from tests.support.dns_upstream import Upstream, answering, failing
from tests.support.replica import Replica
from tests.support.waiting import eventually, eventually_equal


def source(number, **options):
    """An upstream that is known by the address that it gives for every name."""
    return Upstream(answering(f"600 A 192.0.2.{number}"), **options)


def given_by(number):
    return ["NOERROR", f"192.0.2.{number}"]


@pytest.fixture(scope="module")
def rig(cluster, tmp_path_factory):
    namespace = cluster.new_namespace()
    resolv_conf = tmp_path_factory.mktemp("dns") / "resolv.conf"
    with source(1) as default:
        resolv_conf.write_bytes(f"# ours\r\nnameserver {default}\r\noptions ndots:5\r\n".encode())
        flags = f"--dns-config-map={namespace}/kube-dns", f"--dns-upstreams={resolv_conf}"
        with Replica(cluster, "dns,dnsconfig", *flags) as replica:

            def configure(**keys):
                data = {k: v if isinstance(v, str) else json.dumps(v) for k, v in keys.items()}
                return cluster.apply(config_map(namespace, "kube-dns", data))

            def resolve(*question):
                return result(ask(replica.dns_port, *question))

            def expect(name, expected, type_="A"):
                eventually_equal(lambda: resolve(name, type_), expected)

            yield SimpleNamespace(**locals())


def test_upstreams_and_stub_domains_follow_the_config_map(rig):
    with source(2) as four, source(3, host="::1") as six, source(4) as corp:
        assert rig.resolve("a.corp") == rig.resolve("a.example") == given_by(1)
        rig.configure(upstreamNameservers=[str(four), str(six)], stubDomains={"Corp.": [str(corp)]})
        rig.expect("a.example", given_by(2))
        assert rig.resolve("a.corp") == given_by(4)
        four.behaviour = failing("REFUSED")
        assert rig.resolve("b.example") == given_by(3)
        seconds = "coredns_proxy_request_duration_seconds_count"
        assert rig.replica.metric(seconds, proxy_name="forward", to=str(four), rcode="REFUSED") >= 1
        assert rig.replica.metric("coredns_cache_entries", type="success") == 3
        hits = rig.replica.metric("coredns_cache_hits_total", type="success")
        assert rig.resolve("b.example") == given_by(3)
        assert rig.replica.metric("coredns_cache_hits_total", type="success") == hits + 1
        assert rig.replica.metric("coredns_cache_misses_total") >= 5
        rig.cluster.delete("ConfigMap", "kube-dns", rig.namespace)
        rig.expect("a.corp", given_by(1))


def test_resolv_conf_is_read_again_and_a_broken_one_changes_nothing(rig):
    rig.configure()
    original = rig.resolv_conf.read_bytes()
    with source(5) as other:
        rig.resolv_conf.write_text(f"nameserver {other}")
        rig.expect("a.example", given_by(5))
        rig.resolv_conf.unlink()
        eventually(lambda: "cannot read" in rig.replica.http("/readyz?verbose").text)
        assert rig.replica.is_ready() and rig.resolve("new.example") == given_by(5)
    rig.resolv_conf.write_bytes(original)
    rig.expect("a.example", given_by(1))


def test_a_service_as_stub_server_is_followed_to_its_new_address(rig):
    port = free_port()
    with source(6, host="127.0.0.6", port=port), source(7, host="127.0.0.7", port=port):
        # No Service may have a loopback address of its own, so this one is an alias of one.
        rig.cluster.apply(alias(rig.namespace, "consul", "six.example"))
        rig.configure(
            stubDomains={"consul": [f"consul.{rig.namespace}.svc.cluster.local:{port}"]},
            hosts="127.0.0.6 six.example\n127.0.0.7 seven.example",
        )
        rig.expect("a.consul", given_by(6))
        rig.cluster.apply(alias(rig.namespace, "consul", "seven.example"))
        names = (f"n{number}.consul" for number in range(10**6))
        eventually_equal(lambda: rig.resolve(next(names)), given_by(7))


def test_hosts_come_before_the_cache_and_go_again(rig):
    rig.configure()
    rig.expect("nas.example", given_by(1))
    rig.configure(hosts="198.51.100.9 NAS.example files.example # storage\r\n")
    rig.expect("nas.example", ["NOERROR", "198.51.100.9"])
    assert rig.resolve("nas.example", "AAAA") == ["NOERROR"]
    assert rig.resolve("a.nas.example") == rig.resolve("example") == given_by(1)
    names = ["NOERROR", "files.example.", "nas.example."]
    rig.expect("9.100.51.198.in-addr.arpa", names, "PTR")
    rig.configure()
    rig.expect("nas.example", given_by(1))


def test_federations(rig):
    def watching():
        return "nodes" in {
            each.labels.get("watch") for each in rig.replica.samples() if "objects" in each.name
        }

    def add_node(name, prefix, zone):
        labels = {f"{prefix}/zone": zone, f"{prefix}/region": "eu"}
        cluster.create(
            {"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": labels}}
        )
        nodes.callback(cluster.delete, "Node", name)

    cluster, namespace = rig.cluster, rig.namespace
    name = f"web.{namespace}.myfed.svc.cluster.local"
    address = cluster.create(service(namespace, "web"))["spec"]["clusterIP"]
    assert rig.resolve(name) == ["NXDOMAIN"] and not watching()
    with contextlib.ExitStack() as nodes:
        rig.configure(federations="myfed=fed.example")
        rig.expect(name, ["SERVFAIL"])
        for above in (f"{namespace}.myfed", "myfed"):
            assert rig.resolve(f"{above}.svc.cluster.local") == ["NOERROR"]
        assert rig.resolve(f"x.{name}") == ["NXDOMAIN"]
        for node, prefix, zone in (
            ("old", "failure-domain.beta.kubernetes.io", "eu-b"),
            ("new", "topology.kubernetes.io", "eu-a"),
        ):
            add_node(node, prefix, zone)
            elsewhere = [*given_by(1), f"web.{namespace}.myfed.svc.{zone}.eu.fed.example."]
            rig.expect(name, elsewhere)
        cluster.apply(endpoint_slice(namespace, "web", "web", [endpoint("10.1.0.1")]))
        rig.expect(name, ["NOERROR", address, f"web.{namespace}.svc.cluster.local."])
        cluster.apply(endpoint_slice(namespace, "web", "web", [endpoint("10.1.0.1", ready=False)]))
        rig.expect(name, elsewhere)
    assert watching()
    rig.configure()
    rig.expect(name, ["NXDOMAIN"])
    eventually(lambda: not watching())


def test_the_last_good_stub_domain_outlives_a_bad_edit_and_a_restart(rig):
    with source(8) as stub:
        rig.configure(stubDomains={"global": [str(stub)]})
        rig.expect("a.global", given_by(8))
        saved = "ConfigMap", "netsteward-dnsconfig", rig.replica.namespace
        eventually(lambda: str(stub) in json.dumps(rig.cluster.get(*saved)))
        bad = rig.configure(stubDomains={"global": ["$(cmd)"]})
        eventually(lambda: any("$(cmd)" in each["message"] for each in rig.cluster.events(bad)))
        assert rig.resolve("b.global") == given_by(8)
        assert rig.replica.terminate() == 0
        rig.replica.start()
        rig.expect("c.global", given_by(8))
        assert not rig.default.asked("c.global")


def test_the_query_log_other_flags_and_the_lame_duck(cluster):
    flags = ["--dns-log-queries", "--log-format=json", "--dns-lameduck=10m", "--dns-ttl=17"]
    flags += ["--cluster-domain=k8s.example", "--dns-pods=disabled"]
    with Replica(cluster, "dns", *flags) as replica:
        assert result(ask(replica.dns_port, "1-2-3-4.default.pod.k8s.example")) == ["NXDOMAIN"]
        replica.process.child.send_signal(signal.SIGTERM)
        eventually(lambda: not replica.is_ready())
        assert ask(replica.dns_port, "kubernetes.default.svc.k8s.example").answer[0].ttl == 17
        ask(replica.dns_port, r"a\010b.k8s.example", "TXT", tcp=True)
        eventually(lambda: '"TXT"' in replica.log)
        (line,) = (json.loads(each) for each in replica.log.splitlines() if '"TXT"' in each)
    assert line["client"].startswith("127.0.0.1:")
    logged = [line[key] for key in ("protocol", "name", "type", "rcode")]
    assert logged == ["tcp", r"a\010b.k8s.example.", "TXT", "NXDOMAIN"]
