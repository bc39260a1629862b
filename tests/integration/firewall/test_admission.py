"""What the API server itself refuses: bad rules, and an agent's writes beyond its own status."""

import contextlib
from pathlib import Path

import pytest
import yaml

from api.firewall.addressset import MAX_LITERALS
from api.firewall.faults import network
from api.firewall.rule import MAX_ENTRIES, MAX_RULES
from api.kind import SERVICE
from manager.runtime.declaration import Right
from netsteward.demo.control_plane import KubectlFailed
from netsteward.install import agent
from netsteward.install.admission import firewall_entries, resolver_guard
from netsteward.install.rbac import grant
from tests.support.cluster import Cluster, Refused, unique
from tests.support.dns import service
from tests.support.firewall import address_set, cluster_firewall, node, node_firewall, rule
from tests.support.replica import Account
from tests.support.waiting import eventually

SAMPLE = Path(__file__).parents[3] / "config" / "samples" / "clusterfirewall.yaml"
LONGEST = "2001:1db8:ffff:ffff:ffff:ffff:ffff:ffff/128"
BY_NAME = {"action": "Allow", "direction": "Egress", "destinationNames": ["*.Example.com."]}
ADDRESSES = [
    *("0.0.0.0/0", "10.0.0.1", "100.10.0.0/016", "010.0.0.1", "10.00.0.1/8", "10.0.0.01"),
    *("2001:0db8::0001", "2001:00db8::/32", "::/000", "fe80::1%eth0", "::1.2.3.4"),
    *("::ffff:1.2.3.4", "::ffff:1.2.3.0/120", "::ffff:01.2.3.4", "::ffff:1.2.3.4/64"),
    "10.0.0.0/000008",
]


def admit(cluster, body):
    return cluster.create(body, dryRun="All", fieldValidation="Strict")


def test_defaults_are_filled_in(cluster):
    stored = admit(cluster, cluster_firewall("a", {"name": "r", "action": "Deny"}))
    assert stored["spec"] == {
        "priority": 100,
        "mode": "Enforce",
        "suspend": False,
        "clusterRules": [rule("r", protocol="Any")],
    }


def test_every_documented_form_is_admitted(cluster):
    fields = {
        "ports": [1, 65535, "22", "8000-8100", "1-65535"],
        "sources": ["192.0.2.0/24", "192.0.2.7", "2001:db8::/32", "2001:DB8::1", "::/0"],
        "destinations": ["0.0.0.0/0", "192.0.2.7/24"],
        "interfaces": ["eth0", "bond0.100"],
        "nodeSelector": {"node-role.kubernetes.io/control-plane": ""},
    }
    stored = admit(cluster, cluster_firewall("a", rule(**fields)))
    assert stored["spec"]["clusterRules"] == [rule(**fields)]


def test_a_label_without_a_value_still_narrows_the_selection(cluster):
    stored = admit(cluster, cluster_firewall("a", rule(nodeSelector={"edge": None})))
    assert stored["spec"]["clusterRules"][0]["nodeSelector"] == {"edge": ""}


def test_the_sample_is_admitted_and_drops_nothing(cluster):
    assert admit(cluster, yaml.safe_load(SAMPLE.read_text()))["spec"]["mode"] == "Audit"


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"action": "Drop"}, r"action: Unsupported value"),
        ({"direction": "In"}, r"direction: Unsupported value"),
        ({"protocol": "tcp"}, r"protocol: Unsupported value"),
        ({"name": 'x" accept'}, r"\[0\].name"),
        ({"ports": [0]}, r"ports\[0\]"),
        ({"ports": [65536]}, r"ports\[0\]"),
        ({"ports": ["1-65536"]}, r"ports\[0\]"),
        ({"ports": ["ssh"]}, r"ports\[0\]"),
        ({"ports": [22], "protocol": "Any"}, "ports need protocol TCP, UDP or SCTP"),
        ({"ports": [22], "protocol": "ICMP"}, "ports need protocol TCP, UDP or SCTP"),
        ({"sources": ["192.0.2.0/33"]}, r"sources\[0\]"),
        ({"sources": ["example.com"]}, r"sources\[0\]"),
        ({"sources": [""]}, r"sources\[0\]"),
        ({"destinations": ["192.0.2.256"]}, r"destinations\[0\]"),
        ({"interfaces": ["*"]}, r"interfaces\[0\]"),
        ({"interfaces": ["e*0"]}, r"interfaces\[0\]"),
        ({"icmpTypes": [8]}, "icmpTypes need protocol ICMP or ICMPv6"),
        ({"protocolNumber": 4}, "give protocol or protocolNumber, not both"),
        ({"protocol": "Any", "protocolNumber": 256}, "protocolNumber"),
        ({"sourceSets": ['a" accept']}, r"sourceSets\[0\]"),
        ({"interfaces": ["a" * 16]}, r"interfaces\[0\]"),
        ({"port": 22}, "unknown field"),
        (BY_NAME | {"action": "Deny"}, "destinationNames need action Allow and direction Egress"),
        (BY_NAME | {"direction": "Ingress"}, "destinationNames need action Allow"),
        (BY_NAME | {"destinationNames": []}, "at least 1 items"),
        (BY_NAME | {"destinationNames": ["*"]}, r"destinationNames\[0\]"),
        (BY_NAME | {"destinationNames": ["a.*.example"]}, r"destinationNames\[0\]"),
        (BY_NAME | {"destinationNames": ["https://a.example"]}, r"destinationNames\[0\]"),
        (BY_NAME | {"pods": {}}, "give spec.pods too"),
        ({"pods": {}, "sources": ["192.0.2.1"]}, "give pods, or sources"),
    ],
    ids=str,
)
def test_a_bad_rule_is_refused_in_either_kind(cluster, fields, cause):
    bad = rule() | fields
    for body in (cluster_firewall("a", bad), node_firewall("a", "node", bad)):
        with pytest.raises(Refused, match=cause):
            admit(cluster, body)


def test_rules_need_different_names(cluster):
    with pytest.raises(Refused, match="Duplicate value"):
        admit(cluster, cluster_firewall("a", rule("same"), rule("same")))


def test_the_size_limits_can_be_reached_but_not_passed(cluster):
    rules = [
        rule(f"r{n}", sources=[LONGEST] * (MAX_ENTRIES // MAX_RULES)) for n in range(MAX_RULES)
    ]
    admit(cluster, cluster_firewall("a", *rules))
    with pytest.raises(Refused, match="must have at most 1000 items"):
        admit(cluster, cluster_firewall("a", *rules, rule()))
    with pytest.raises(Refused, match="at most 20000 addresses, ports and interfaces in all"):
        admit(cluster, cluster_firewall("a", *rules[1:], rules[0] | {"ports": [1]}))
    with pytest.raises(Refused, match="with a name counting as 5"):
        named = BY_NAME | {"sources": [LONGEST] * (MAX_ENTRIES // MAX_RULES - 4)}
        admit(cluster, cluster_firewall("a", *rules[1:], rules[0] | named))


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ({"nodeSelector": {"matchExpressions": [{"key": "a", "operator": "In"}]}}, "need values"),
        ({"nodeSelector": {"matchExpressions": [{"key": "a b", "operator": "Exists"}]}}, "key"),
        ({"nodeSelector": {"role": "edge"}}, "unknown field"),
        ({"pods": {}}, "with pods, every rule needs direction Egress"),
        ({"pods": {"matchLabels": {"a": "b"}}}, "unknown field"),
        ({"rollout": {"steps": []}}, "at least 1 items"),
        ({"rollout": {"steps": [0]}}, r"steps\[0\]"),
        ({"rollout": {"steps": ["101%"]}}, r"steps\[0\]"),
        ({"rollout": {"steps": [1], "pause": "30"}}, "pause"),
    ],
    ids=str,
)
def test_a_bad_selector_or_rollout_is_refused(cluster, spec, cause):
    with pytest.raises(Refused, match=cause):
        admit(cluster, cluster_firewall("a", rule(), **spec))


def test_the_policy_refuses_what_no_crd_can_and_leaves_stored_objects_writable(cluster):
    def refusal(body):
        try:
            admit(cluster, body)
        except Refused as error:
            return str(error)
        return ""

    def of_rule(**fields):
        found = (cluster_firewall("a", rule(**fields)), node_firewall("a", "n", rule(**fields)))
        return [refusal(each) for each in found]

    falling = rule(ports=[80, "9000-8000"])
    cluster.create(cluster_firewall("stored", falling))
    with contextlib.ExitStack() as stack:
        stack.callback(cluster.delete, "ClusterFirewall", "stored")
        for each in firewall_entries.objects():
            cluster.create(each)
            stack.callback(cluster.delete, each["kind"], firewall_entries.NAME)
        eventually(
            lambda: all("9000-8000 is a falling" in it for it in of_rule(ports=falling["ports"]))
        )
        eventually(lambda: "leading zero" in refusal(address_set("a", addresses=["010.0.0.1"])))

        # Whatever gets past both the CRD and the policy, the controller can read.
        for address in ADDRESSES:
            refused = of_rule(sources=[address]) + of_rule(destinations=[address])
            assert set(map(bool, refused)) == {not is_range(address)}, (address, refused)
        assert of_rule(ports=[1, "2", "8-8", "9-10"]) == ["", ""]
        for field, entry in (("sources", LONGEST), ("ports", "10000-65535")):
            rules = [rule(f"r{n}", **{field: [entry] * 20}) for n in range(MAX_RULES)]
            assert refusal(cluster_firewall("a", *rules)) == ""
        assert refusal(address_set("a", addresses=[LONGEST] * MAX_LITERALS)) == ""
        assert refusal(cluster_firewall("a")) == refusal(address_set("a")) == ""

        cluster.patch("ClusterFirewall", "stored", {"metadata": {"labels": {"a": "b"}}})
        cluster.patch("ClusterFirewall", "stored", {"spec": {"suspend": True}})
        status = {"status": {"observedGeneration": 2}}
        cluster.patch("ClusterFirewall", "stored", status, subresource="status")
    eventually(lambda: refusal(cluster_firewall("a", falling)) == "")


def test_a_label_that_kubectl_would_drop_is_refused_and_a_stored_one_stays_writable(cluster):
    def refusal(body, *flags):
        try:
            cluster.kubectl("apply", "-f", "-", *flags, stdin=yaml.safe_dump(body))
        except KubectlFailed as error:
            return str(error)
        return ""

    bare = {"edge": None, "zone": "a"}
    stored = cluster_firewall("stored", rule(nodeSelector={"edge": None}))
    assert refusal(stored) == ""
    assert cluster.get("ClusterFirewall", "stored")["spec"]["clusterRules"][0]["nodeSelector"] == {}
    with contextlib.ExitStack() as stack:
        stack.callback(cluster.delete, "ClusterFirewall", "stored")
        for each in firewall_entries.objects():
            cluster.create(each)
            stack.callback(cluster.delete, each["kind"], firewall_entries.NAME)
        many = rule("many", sources=[LONGEST] * 5000)  # kubectl's copy is nearly as long as can be
        for body in (
            cluster_firewall("a", many, rule(nodeSelector=bare)),
            cluster_firewall("a", rule(), nodeSelector={"matchLabels": bare}),
            cluster_firewall("stored", rule(nodeSelector=bare)),
            address_set("a", nodes={"selector": {"matchLabels": bare}}),
        ):
            eventually(lambda it=body: 'key "edge" has no value' in refusal(it, "--dry-run=server"))
        no_pods = cluster_firewall("a", rule(**BY_NAME), pods=None)
        assert "pods, one of its selectors" in refusal(no_pods, "--dry-run=server")
        meant = many, rule("all", nodeSelector={}), rule(nodeSelector={"edge": ""})
        assert refusal(cluster_firewall("a", *meant), "--dry-run=server") == ""
        assert refusal(stored) == ""
        cluster.patch("ClusterFirewall", "stored", {"spec": {"suspend": True}})
    eventually(
        lambda: refusal(cluster_firewall("a", rule(nodeSelector=bare)), "--dry-run=server") == ""
    )


def is_range(address):
    try:
        return bool(network(address))
    except ValueError:
        return False


@pytest.fixture
def as_agent(cluster, namespace):
    """Gives a client with the token that an agent's pod gets on a node, or with an unbound one."""
    objects = agent.account(namespace)
    for each in objects:
        cluster.apply(each)

    def client(node_name=None):
        request = {}
        if node_name:
            spec = {
                "nodeName": node_name,
                "serviceAccountName": agent.NAME,
                "containers": [{"name": "agent", "image": "image"}],
            }
            metadata = {"name": "agent", "namespace": namespace}
            cluster.create({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec})
            request = {"boundObjectRef": {"apiVersion": "v1", "kind": "Pod", "name": "agent"}}
        path = cluster.path("ServiceAccount", agent.NAME, namespace, "token")
        token = cluster.request("POST", path, {"spec": request})["status"]["token"]
        made = Cluster(cluster.plane)
        made.http.headers["Authorization"] = f"Bearer {token}"
        return made

    yield client
    cluster.delete("Pod", "agent", namespace, gracePeriodSeconds=0)
    for each in objects:
        cluster.delete(each["kind"], each["metadata"]["name"], each["metadata"].get("namespace"))


def test_an_agent_may_write_only_the_status_of_its_own_node(cluster, as_agent):
    mine, other = unique("mine"), unique("other")
    cluster.create(node(mine))
    for name in (mine, other):
        cluster.create(node_firewall(name, name, rule()))
    on_my_node, on_no_node = as_agent(mine), as_agent()

    def refusal(client, name, subresource="status"):
        body = cluster.get("NodeFirewall", name) | {"status": {"observedGeneration": 1}}
        try:
            client.request("PUT", cluster.path("NodeFirewall", name, None, subresource), body)
        except Refused as error:
            return str(error)
        return ""

    try:
        eventually(lambda: "its own node's NodeFirewalls" in refusal(on_my_node, other))
        assert "its own node's NodeFirewalls" in refusal(on_no_node, mine)
        assert "cannot update" in refusal(on_my_node, mine, subresource=None)
        assert refusal(on_my_node, mine) == ""
        assert refusal(cluster, other) == ""
    finally:
        cluster.delete("NodeFirewall", None)
        cluster.delete("Node", mine)


def test_a_team_cannot_take_a_resolvers_address_but_keeps_what_it_has(cluster, namespace):
    account, team = Account(cluster, namespace), Cluster(cluster.plane)
    rights = [Right(SERVICE, ("create", "patch"), namespace)]
    account.grant(grant(account.name, rights, account.name, namespace))
    team.http.headers["Authorization"] = f"Bearer {account.token()}"

    def refused(client, name, port, *addresses):
        ports = [{"port": port, "protocol": "UDP"}]
        try:
            client.apply(service(namespace, name, ports=ports, externalIPs=list(addresses)))
        except Refused as error:
            assert "externalIPs on a DNS port" in str(error)
            return True
        return False

    eventually(lambda: not refused(team, "old", 53, "192.0.2.1", "192.0.2.2"))
    account.grant(guard := resolver_guard.objects())
    try:
        eventually(lambda: refused(team, unique("new"), 53, "192.0.2.53"))
        assert refused(team, "new", 1053, "192.0.2.53")
        assert not refused(team, "plain", 53)
        assert not refused(team, "other", 443, "192.0.2.53")
        assert refused(team, "other", 53, "192.0.2.53")
        assert not refused(team, "old", 53, "192.0.2.1")
        assert refused(team, "old", 53, "192.0.2.1", "192.0.2.53")
        assert not refused(cluster, "old", 53, "192.0.2.1", "192.0.2.53")
        team.apply(service(namespace, "alias", type="ExternalName", externalName="a.example"))
    finally:
        for each in guard:
            cluster.delete(each["kind"], each["metadata"]["name"])
