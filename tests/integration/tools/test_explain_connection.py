"""`explain connection`, with each link broken in turn, over what a real manager wrote.

Only the relay, its targets and the upstream get traffic, on loopback. Other addresses are data.
"""

import contextlib
import json
import re
import shlex

import pytest

from netsteward.demo.process import free_port
from tests.support import dns_policy
from tests.support.dns_upstream import Upstream, denial, reply_to
from tests.support.egress import SERVICE_NAME, Router, egress, port
from tests.support.firewall import children_of, node, report_as_agent, set_node_status
from tests.support.pods import add_pod
from tests.support.relay import Forwarder, tcp_server
from tests.support.replica import Account, Replica
from tests.support.tools import firewall, report, rule, tool
from tests.support.waiting import eventually

pytestmark = pytest.mark.own_cluster

REPLICA, RELAY = (f"127.0.0.1:{free_port()}" for _ in range(2))
OUT = {"direction": "Egress"}
NODES = {"n1": "192.0.2.1", "n2": "192.0.2.2"}
ALIAS = {"ip": "198.51.100.9", "hostnames": ["api.partner.example"]}
PODS = {
    "app": ("10.244.1.5", {}),
    "six": ("fd00::5", {}),
    "aliased": ("10.244.1.6", {"hostAliases": [ALIAS]}),
    "searching": ("10.244.1.7", {"dnsConfig": {"searches": ["partner.example"]}}),
    "host": (NODES["n1"], {"hostNetwork": True}),
}
FIREWALLS = [
    firewall(
        "pods",
        rule("partner", "Allow", [443], destinationNames=["*.partner.example"], **OUT),
        rule("office", "Allow", [22], destinations=["203.0.113.0/24"], **OUT),
        rule("rest", **OUT),
        pods={"namespaceSelector": {"matchLabels": {"locked": "yes"}}},
    ),
    firewall(
        "nodes",
        rule("peers", "Allow", [9100], sources=["192.0.2.0/24"]),
        rule("closed", "Deny", [9100, 9200]),
        rule("mail", "Reject", [25], **OUT),
    ),
]
SITE = dns_policy.policy(
    "site",
    dns_policy.answer(rcode="NXDOMAIN", domains="ads.example"),
    dns_policy.rewrite("web.shop.svc.cluster.local", names="www.site.example"),
    dns_policy.rule("discover", {"kinds": ["NetworkEgress"]}, domains="mesh.example"),
)


def upstream(query):
    exists = str(query.question[0].name) == "git.office.example."
    return reply_to(query, "60 A 203.0.113.7") if exists else denial(query)


def add_service(cluster, name, *addresses, namespace="shop", ready=True, target=8080, **spec):
    metadata = {"name": name, "namespace": namespace}
    spec = {"ports": [{"name": "p", "port": 80}], **spec}
    cluster.create({"apiVersion": "v1", "kind": "Service", "metadata": metadata, "spec": spec})
    state = {"conditions": {"ready": ready}, "nodeName": "n2"}
    cluster.create(
        {
            "apiVersion": "discovery.k8s.io/v1",
            "kind": "EndpointSlice",
            "metadata": metadata | {"labels": {SERVICE_NAME: name}},
            "addressType": "IPv4",
            "ports": [{"name": "p", "port": target}],
            "endpoints": [{"addresses": [it], **state} for it in addresses],
        }
    )


def lock(cluster, namespace, value="yes"):
    cluster.patch("Namespace", namespace, {"metadata": {"labels": {"locked": value}}})


@pytest.fixture(scope="module", autouse=True)
def shop(cluster):
    for number, (name, address) in enumerate(NODES.items(), 1):
        cluster.create(node(name) | {"spec": {"podCIDRs": [f"10.244.{number}.0/24"]}})
        set_node_status(cluster, name, addresses=[{"type": "InternalIP", "address": address}])
    cluster.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "shop"}})
    lock(cluster, "shop")
    for name, (address, spec) in PODS.items():
        add_pod(cluster, "shop", name, address, nodeName="n1", **spec)
    add_pod(cluster, "shop", "pending", "10.244.1.9")
    add_pod(cluster, "default", "free", "10.244.2.5", nodeName="n2")
    add_service(cluster, "web", "10.244.2.8", clusterIP="10.96.0.80")
    add_service(cluster, "down", "10.244.2.8", ready=False)
    add_service(cluster, "db", "10.244.2.9", ready=False, clusterIP="None")
    add_service(cluster, "near", "10.244.2.8", internalTrafficPolicy="Local")
    add_service(cluster, "daemon", NODES["n2"], target=9200)
    add_service(cluster, "example", "10.244.2.8")  # which is also the last label of outside names
    add_service(cluster, "partner", type="ExternalName", externalName="api.partner.example")
    add_service(cluster, "other", "10.244.2.8", namespace="default")
    with Upstream(upstream) as server:
        flags = f"--dns-upstreams={server}", f"--debug-bind-address={REPLICA}"
        with Replica(cluster, "dns,egress,firewall", *flags, "--egress-port-range=19200-19299"):
            rewrite = dns_policy.rewrite("evil.example", names="ours.partner.example")
            policies = SITE, dns_policy.team_policy("shop", rewrite)
            made = [cluster.create(each) for each in (*FIREWALLS, *policies)]
            for each in made:
                meta = each["metadata"]
                cluster.wait_for(each["kind"], meta["name"], meta.get("namespace"))
            for child in cluster.list("NodeFirewall"):
                report_as_agent(cluster, child["metadata"]["name"])
            yield


@pytest.fixture(scope="module")
def router(cluster, shop):
    relay = Forwarder(cluster, f"--debug-bind-address={RELAY}")
    made = Router(cluster, namespace=relay.namespace, addresses=())
    add_pod(cluster, made.namespace, "relay", "10.244.2.20", nodeName="n2")
    pod = {"kind": "Pod", "name": "relay", "namespace": made.namespace}
    made.set_endpoints([{"addresses": ["10.244.2.20"], "targetRef": pod}])
    with relay:
        yield made


@pytest.fixture
def explain(connection):
    def run(words, kubeconfig=connection):
        words = words if "/" in words else f"shop/app {words}"
        result = tool("explain", "connection", kubeconfig, *words.split(), "-ojson", code=None)
        found = json.loads(result.stdout)
        assert result.exit_code == bool(found["firstBroken"])
        return found

    return run


def outcome(found):
    """The broken link, or else the first unknown one, or else the last."""
    unknown = (it for it in found["links"] if it["state"] == "unknown")
    link = found["firstBroken"] or next(unknown, found["links"][-1])
    return f"{link['link']} {link['state']}: {link['finding']}"


def states(found):
    return {link["link"]: link["state"] for link in found["links"]}


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("web:80", "service ok: shop/web has 1 ready endpoint"),
        ("WEB.shop.svc.cluster.local.:80", "service ok: shop/web"),
        ("www.site.example:80", "service ok: shop/web"),
        ("10.96.0.80:80", "service ok: shop/web"),
        ("localhost:80", "firewall ok: no rule applies: it stays in the pod"),
        ("shop/pending web:80", "pod broken: it is on no node"),
        ("[2001:db8::1]:443", "pod broken: it has no IPv6 address"),
        ("wbe:80", "name broken: .*no Service named wbe in namespace shop"),
        ("wbe.shop.svc.cluster.local:80", "name broken: .*no Service named wbe in"),
        ("default/free web.shpo:80", "name unknown: no namespace named shpo"),
        ("db:80", "name broken: .*1 endpoint, none ready"),
        ("x.ads.example:443", "name broken: .*the rule site/r0 answers"),
        ("shop/six web:80", "name broken: .*no AAAA record, only A"),
        ("shop/host web:80", "name unknown: .*ClusterFirstWithHostNet"),
        ("gone.partner.example:443 --live", "name broken: the replica 127.* says NXDOMAIN"),
        ("web:443", "service broken: shop/web has no port TCP 443, only TCP 80"),
        ("web:80 --protocol udp", "service broken: shop/web has no port UDP 80"),
        ("down:80", "service broken: shop/down has 0 ready endpoints"),
        ("near:80", "service broken: .* on n1, as its internalTrafficPolicy"),
        ("203.0.113.7:22", "firewall ok: on n1, the rule pods/office allows it"),
        ("git.office.example:22 --live", "firewall ok: .*pods/office allows"),
        ("203.0.113.7:22 --protocol udp", "firewall broken: on n1, the rule pods/rest denies it"),
        ("shop/six [2001:db8::1]:443", "firewall broken: .*pods/rest denies"),
        ("default/free 203.0.113.7:25", "firewall ok: .*no firewall selects"),
        ("shop/host 203.0.113.7:25", "firewall broken: on n1, the rule nodes/mail rejects it"),
        ("192.0.2.2:9200", "destination's firewall broken: on n2, the rule nodes/closed denies"),
        ("shop/host 192.0.2.2:9200", "destination's firewall broken: on n2"),
        ("shop/host 192.0.2.2:9100", "destination's firewall ok: .*nodes/peers allows"),
        ("192.0.2.2:9100", "destination's firewall unknown: .*denies.*masquerades.*allows"),
        ("192.0.2.1:9100", "destination's firewall broken: on n1"),
        ("daemon:80", "destination's firewall broken: on n2"),
        ("default/free daemon.shop:80", "service ok"),
    ],
)
def test_the_first_broken_link_is_named(explain, words, expected):
    words = words.replace("--live", f"--live --replica={REPLICA}")
    assert re.match(expected, outcome(explain(words)))


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("api.partner.example:443", "ok: .*pods/partner allows"),
        ("partner:443", "ok: .*pods/partner allows"),
        ("shop/searching api:443", "ok: .*pods/partner allows"),
        ("api.other.example:443", "broken: .*pods/rest denies"),
        ("ours.partner.example:443", "broken: .*pods/rest denies"),  # a team chose the address
        ("shop/aliased api.partner.example:443", "broken: .*pods/rest denies"),  # no lookup
        ("git.office.example:22", "unknown: .*denies it, unless pods/office takes it"),
    ],
)
def test_an_outside_name_is_judged_as_the_agent_would_learn_it(explain, words, expected):
    link = explain(words)["links"][-1]
    assert link["link"] == "firewall"
    assert re.match(expected, f"{link['state']}: {link['finding']}")


def test_a_rule_that_no_agent_has_loaded_is_not_blamed(cluster, explain):
    child = children_of(cluster, "nodes")["n2"]["metadata"]["name"]
    report_as_agent(cluster, child, "False", "the kernel refused")
    try:
        assert re.search("unknown: .*, but the kernel refused", outcome(explain("daemon:80")))
    finally:
        report_as_agent(cluster, child)


def test_the_text_ends_with_the_verdict_and_a_command_that_agrees(connection):
    def shown(*words, code=0):
        return tool("explain", "connection", connection, *words, code=code).output.splitlines()

    *_, verdict, details = shown("shop/app", "api.other.example:443", code=1)
    assert verdict == "The first broken link is the firewall."
    assert report(*shlex.split(details)[2:], connection)["decidedBy"]["rule"] == "rest"
    assert shown("shop/app", "web:80")[-2:] == [
        "Every link that can be seen holds.",
        "Not seen: NetworkPolicies, the pod network, the DNS replicas (--live), the far side",
    ]
    assert shown("shop/ap", "web:80", code=1) == ["Error: there is no pod shop/ap"]


def test_an_egress_is_followed_to_the_target_of_that_port(cluster, router, explain):
    up, down, flags = free_port(), free_port(), f"--relay={RELAY} --dial"
    ports = port("up", 80) | {"targetPort": up}, port("down", 81) | {"targetPort": down}
    router.add("erp", "shop", "127.0.0.1", ports)
    with tcp_server(port=up):
        eventually(lambda: outcome(explain(f"erp:80 {flags}")).startswith("target ok"))
        assert re.match("target broken: .*refused", outcome(explain(f"erp:81 {flags}")))
        assert set(states(explain(f"erp:80 {flags}")).values()) == {"ok"}
        assert outcome(explain("erp:82")).startswith("service broken")
        assert "the egress shop/erp" in str(explain("127.0.0.1:80")["notes"])

        router.annotate("isolate", "false")
        router.annotate("allowed-targets", {"shop": [f"127.0.0.1:{up}"]})
        cluster.wait_for("NetworkEgress", "erp", "shop", status="False", reason="TargetNotAllowed")
        assert outcome(explain("erp:81")).startswith("egress broken: router: ")
        eventually(lambda: outcome(explain(f"erp:80 {flags}")).startswith("target ok"))
    router.annotate("allowed-targets", None)
    cluster.create(egress("lost", "shop", ("default", "gone")))
    cluster.wait_for("NetworkEgress", "lost", "shop", status="False")
    assert outcome(explain("lost:443")).startswith("egress broken: router: no Service")


def test_an_isolated_router_keeps_another_namespace_out(cluster, explain):
    router = Router(cluster, selector={"app": "relay"})
    router.allow("shop")
    router.add("vault", "shop")
    eventually(lambda: outcome(explain("vault:443")).startswith("egress unknown: relay"))
    assert "keeps default out" in explain("default/free vault.shop:443")["firstBroken"]["finding"]


@contextlib.contextmanager
def relay_that_says(rules, dial):
    """A relay's view after a dial that a real one could make only off loopback."""
    latest = {"outcome": dial, "time": "2030-01-01T00:00:00Z", "secondsAgo": 1}
    body = json.dumps({"rules": [{"rule": it, "latest": latest} for it in rules]})

    def reply(connection):
        connection.recv(1 << 16)
        connection.sendall(f"HTTP/1.0 200 OK\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode())

    with tcp_server(reply) as address:
        yield f"--relay={address}"


def test_the_routers_firewall_is_blamed_only_if_the_dial_bears_it_out(cluster, router, explain):
    router.add("wiki", "shop", "wiki.mesh.example")

    def onward(dial):
        with relay_that_says(router.rules(), dial) as relay:
            found = explain(f"wiki.mesh.example:443 {relay}")
        assert "by the rule site/r2" in found["links"][1]["finding"]
        return states(found)["router's firewall"], states(found).get("target")

    assert onward("timeout") == ("ok", "broken")
    lock(cluster, router.namespace)
    assert onward("timeout") == ("broken", None)
    assert onward("refused") == ("unknown", "broken")
    assert onward("connected") == ("ok", "ok")


def test_a_teams_rights_go_as_far_as_they_can_see(cluster, router, explain):
    router.add("crm", "shop")
    account = Account(cluster, "shop")
    cluster.kubectl("-nshop", "create", "role", "team", "--verb=get,list", "--resource=*.*")
    member = f"--serviceaccount=shop:{account.name}"
    cluster.kubectl("-nshop", "create", "rolebinding", "team", "--role=team", member)
    team = f"--kubeconfig={account.kubeconfig()}"

    found = eventually(lambda: explain("web:80", team))
    assert set(states(found).values()) == {"ok"}
    assert "you may not list all" in str(found["notes"])
    assert outcome(explain("wbe:80", team)).startswith("name broken")
    assert outcome(explain("down:80", team)).startswith("service broken")
    for words, link in [
        ("other.default.svc.cluster.local:80", "name"),
        ("shop/aliased api.partner.example:443", "firewall"),
        ("192.0.2.2:9200", "address"),
        ("crm:443", "egress"),
    ]:
        assert re.match(f"{link} unknown: .*you may", outcome(explain(words, team)))
