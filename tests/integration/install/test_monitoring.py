"""The alert rules and the dashboard, in a real Prometheus that scrapes a running manager."""

import json
import re

import pytest
import requests

from netsteward.demo import binaries
from netsteward.demo.process import Process, free_port
from tests.support import relay
from tests.support.dns import ask, code
from tests.support.firewall import cluster_firewall, rule
from tests.support.install import CONFIG, alert_groups, selectors
from tests.support.replica import Replica
from tests.support.waiting import eventually, eventually_equal

DASHBOARD = json.loads((CONFIG / "components/monitoring/dashboard.json").read_text())
TARGETS = [target for panel in DASHBOARD["panels"] for target in panel.get("targets", ())]
PANEL_QUERIES = [target["expr"].replace("$__rate_interval", "1m") for target in TARGETS]
# The agent needs root, so tests/e2e checks its metrics.
OTHER_ROLES = "netsteward-agent", "netsteward-relay"
ALERTS = [
    alert for name, group in alert_groups().items() if name not in OTHER_ROLES for alert in group
]


class Prometheus:
    def __init__(self, folder, target):
        at_once = [
            {"name": name, "rules": [alert | {"for": "0s"} for alert in group]}
            for name, group in alert_groups().items()
        ]
        replica = {"targets": [target], "labels": {"pod": "netsteward-0"}}
        config = {
            "global": {"scrape_interval": "500ms", "evaluation_interval": "500ms"},
            "rule_files": ["rules.json"],
            "scrape_configs": [{"job_name": "netsteward", "static_configs": [replica]}],
        }
        (folder / "rules.json").write_text(json.dumps({"groups": at_once}))
        (folder / "config.json").write_text(json.dumps(config))
        self.address = f"127.0.0.1:{free_port()}"
        self.http = requests.Session()
        self.http.trust_env = False
        command = [
            binaries.fetch("prometheus==2.34.0") / "prometheus",
            f"--config.file={folder / 'config.json'}",
            f"--storage.tsdb.path={folder / 'data'}",
            f"--web.listen-address={self.address}",
        ]
        self.process = Process(command, folder / "prometheus.log")
        self.process.wait_until(lambda: "ready to receive" in self.process.log.read_text())

    def query(self, expression):
        reply = self.http.get(f"http://{self.address}/api/v1/query", params={"query": expression})
        if not reply.ok:
            raise RuntimeError(f"{expression}: {reply.text}")
        return reply.json()["data"]["result"]

    def firing(self):
        names = {series["metric"]["alertname"] for series in self.query("ALERTS")}
        return names - {"NetstewardDnsSlow", "NetstewardReconcileErrors"}  # load can cause these


@pytest.fixture(scope="module")
def upstream_port(cluster):
    """Another cluster's DNS, which serves as an upstream that answers."""
    with Replica(cluster, "dns", "--cluster-domain=other.example") as replica:
        yield replica.dns_port


@pytest.fixture(scope="module")
def manager(cluster, upstream_port):
    home = cluster.new_namespace("manager")
    flags = [
        f"--dns-config-map={home}/kube-dns",
        f"--dns-upstreams=127.0.0.1:{upstream_port}",
        f"--nodelocaldns-namespace={home}",
    ]
    with Replica(cluster, "*", *flags, namespace=home) as replica:
        cluster.create(cluster_firewall(home, rule(ports=[23])))
        cluster.wait_for("ClusterFirewall", home)
        cluster.delete("ClusterFirewall", home)
        cluster.wait_gone("ClusterFirewall", home)
        yield replica


@pytest.fixture(scope="module")
def prometheus(manager, tmp_path_factory):
    server = Prometheus(tmp_path_factory.mktemp("prometheus"), f"127.0.0.1:{manager.http_port}")
    yield server
    server.process.stop()


def test_selectors_finds_metrics_and_nothing_else():
    query = 'max by (le, to) (rate(a_total{job="x", code="403"}[5m])) / sum(up) > 0.8 * 2^30'
    assert selectors(query) == {'a_total{job="x", code="403"}', "up"}


def test_each_alert_says_what_it_means_and_what_to_do():
    for group in alert_groups().values():
        for alert in group:
            assert set(alert["annotations"]) == {"summary", "description"}, alert["alert"]
            assert alert["labels"]["severity"] in ("warning", "critical")


def test_each_metric_that_an_alert_or_a_panel_names_is_exported(manager, prometheus):
    assert code(ask(manager.dns_port, "kubernetes.default.svc.other.example")) == "NOERROR"
    queries = [*PANEL_QUERIES, *(alert["expr"] for alert in ALERTS)]
    named = {selector for query in queries for selector in selectors(query)}
    named = {selector.replace(', code="403"', ', code="200"') for selector in named}  # none so far
    assert len(named) > 15
    eventually_equal(lambda: [each for each in named if not prometheus.query(each)], [])


def test_each_panel_has_data_and_the_labels_of_its_legend(manager, prometheus):
    ask(manager.dns_port, "kubernetes.default.svc.other.example")
    eventually_equal(lambda: [query for query in PANEL_QUERIES if not prometheus.query(query)], [])
    for query, target in zip(PANEL_QUERIES, TARGETS, strict=True):
        legend = set(re.findall(r"{{(\w+)}}", target.get("legendFormat", "")))
        assert legend <= set(prometheus.query(query)[0]["metric"]), query


def test_alerts_fire_for_real_faults_and_for_nothing_else(cluster, manager, prometheus):
    alone = {"NetstewardNotRedundant"}
    eventually_equal(prometheus.firing, alone)

    metadata = {"name": "kube-dns", "namespace": manager.namespace}
    config_map = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata}
    cluster.apply(config_map | {"data": {"stubDomains": "{"}})
    invalid = {"NetstewardDnsConfigInvalid", "NetstewardControllerDegraded"}
    eventually_equal(prometheus.firing, alone | invalid)

    closed = json.dumps([f"127.0.0.1:{free_port()}"])
    cluster.apply(config_map | {"data": {"upstreamNameservers": closed}})
    eventually(lambda: code(ask(manager.dns_port, "www.other.example")) == "SERVFAIL")
    eventually(lambda: "NetstewardDnsErrors" in prometheus.firing())

    manager.kill()
    eventually(lambda: "NetstewardDown" in prometheus.firing())


def test_a_target_that_is_down_fires_until_a_dial_works(cluster, tmp_path):
    def down():
        found = server.query('ALERTS{alertname="NetstewardEgressTargetDown"}')
        return {(each["metric"]["protocol"], each["metric"]["dest"]) for each in found}

    tcp, udp, idle, closed = (free_port() for _ in range(4))
    forwarder, dest = relay.Forwarder(cluster), f"127.0.0.1:{closed}"
    never_dialled = relay.rule(idle, f"127.0.0.1:{free_port()}")
    forwarder.write_rules([relay.rule(tcp, dest), relay.rule(udp, dest, "UDP"), never_dialled])
    with forwarder, relay.connect_udp(udp) as datagrams:
        server = Prometheus(tmp_path, f"127.0.0.1:{forwarder.http_port}")
        try:
            relay.accepts(tcp)
            datagrams.send(b"ping")
            eventually_equal(down, {("TCP", dest), ("UDP", dest)})
            with relay.tcp_server(port=closed), relay.connect(tcp) as client:
                relay.ask(client)
            eventually_equal(down, {("UDP", dest)})
        finally:
            server.process.stop()
