"""The offline validator and YAML reader, against the real API server and the real kubectl."""

import copy
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from api.schema.validate import admit
from netsteward.tools.check.faults import RESOURCES
from netsteward.tools.shared.documents import documents
from tests.support.cluster import Refused

pytestmark = pytest.mark.usefixtures("crds")

RULE = {
    "name": "office",
    "action": "Allow",
    "direction": "Ingress",
    "protocol": "TCP",
    "ports": [22, "8000-8100"],
    "sources": ["192.0.2.0/24", "2001:db8::1"],
    "destinations": [],
    "interfaces": ["eth0"],
}
SPECS = {
    "ClusterFirewall": {
        "priority": 5,
        "mode": "Audit",
        "suspend": False,
        "clusterRules": [
            RULE | {"nodeSelector": {"role": "edge"}},
            {"name": "a", "action": "Deny"},
        ],
    },
    "NodeFirewall": {"nodeName": "edge-1", "rules": [RULE]},
    "NetworkEgress": {
        "networkRouterRef": {"name": "office", "namespace": "netbird"},
        "target": {"fqdn": {"hostname": "db.example.com"}},
        "ports": [{"name": "a", "port": 53}, {"name": "b", "port": 53, "protocol": "UDP"}],
    },
    "NodeLocalDNS": {
        "dnsIP": "169.254.20.10",
        "clusterIP": "10.96.0.10",
        "dnsDomain": "cluster.local",
        "kubeProxyMode": "ipvs",
        "healthPort": 8099,
        "forwardAll": True,
        "image": "example.com/cache:1",
        "patches": [{"kind": "DaemonSet"}],
    },
}
ADDRESSES = [
    *("192.0.2.1", "192.0.2.256", "192.0.2", "192.000.002.001", "0192.0.2.1", " 192.0.2.1"),
    *("192.0.2.1\n", "192.0.2.1/24", "192.0.2.0/33", "192.0.2.0/024", "192.0.2.0/", "10/8"),
    *("010.0.0.0/8", "192.0.2.0/255.255.255.0", "0.0.0.0/0", "::", "::/0", "::/129", "1::2::3"),
    *("2001:DB8::1", "00001::1", "00001::/64", "fe80::1%eth0", "fe80::1%eth0/64", "[::1]"),
    *("::ffff:192.0.2.1", "::ffff:192.0.2.01", "::ffff:192.0.2.0/120", "1:2:3:4:5:6:7::"),
    *("1:2:3:4:5:6:7:8::", "1:2:3:4:5:6:7", "\u0661.2.3.4", "example.com", ""),
]
VALUES = [
    *(None, True, [], {}, [None], {"a": None}, {"a": 1}, 1.5, "", "a", "A", "a\n", "-a", "a.b"),
    *(-(10**6) - 1, -1, 0, 1, 53, 65535, 65536, 10**6, 10**6 + 1, 2**31, "22", "0", "70000"),
    *("9-1", "1-65536", "TCP", "UDP", "ICMP", "tcp", "Deny", "office", "::1", "10.0.0.1"),
    *("a" * 15, "a" * 16, "a" * 63, "a" * 64, "\u00e9" * 63, "a" * 254, {"address": "::1"}),
]
FIELDS = ["unknown", "ip", "ports", "protocol", "name", "spec", "a/b", "a/b/c", "A.b/c", "a b"]


def example(kind):
    metadata = {"name": "a", "labels": {"app": "a"}, "annotations": {"example.com/a": "a"}}
    if RESOURCES[kind].kind.namespaced:
        metadata["namespace"] = "default"
    header = RESOURCES[kind].kind.type_meta
    return copy.deepcopy({**header, "metadata": metadata, "spec": SPECS[kind]})


def assert_agree(cluster, document):
    """Returns whether the document is admitted."""
    resource = RESOURCES[document["kind"]]
    defaulted, faults = admit(resource.schema, document)
    path = cluster.path(document["kind"], None, "default" if resource.kind.namespaced else None)
    try:
        stored = cluster.request("POST", path, document, dryRun="All", fieldValidation="Strict")
    except Refused as refusal:
        assert refusal.code in (400, 422), refusal
        assert faults, f"only the server refuses {document}: {refusal}"
        return False
    assert not faults, f"only the server admits {document}"
    assert defaulted.get("spec") == stored.get("spec")
    return True


def places(value):
    """Each (container, key) below a value."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


def editable(document):
    fixed = [(document, "kind"), (document, "apiVersion"), (document["metadata"], "namespace")]
    return [
        (parent, key)
        for parent, key in places(document)
        if not any(parent is it and key == name for it, name in fixed)
    ]


@st.composite
def edited_examples(draw):
    document = example(draw(st.sampled_from(list(SPECS))))
    for _ in range(draw(st.integers(1, 2))):
        if not isinstance(document.get("metadata"), dict):
            break
        parent, key = draw(st.sampled_from(editable(document)))
        value = copy.deepcopy(draw(st.sampled_from(VALUES)))
        edit = draw(st.sampled_from(["replace", "replace", "delete", "add"]))
        if edit == "replace":
            parent[key] = value
        elif edit == "delete":
            del parent[key]
        elif isinstance(parent, list):
            parent.append(copy.deepcopy(parent[key]))
        else:
            parent[draw(st.sampled_from(FIELDS))] = value
    return document


def test_generated_documents_get_the_servers_verdict_and_defaults(cluster):
    verdicts = []

    @settings(max_examples=700)
    @given(edited_examples())
    def agree(document):
        verdicts.append(assert_agree(cluster, document))

    agree()
    assert min(verdicts.count(True), verdicts.count(False)) > 100


@pytest.mark.parametrize("kind", SPECS)
def test_each_example_is_admitted_with_a_status_too(cluster, kind):
    assert assert_agree(cluster, example(kind) | {"status": {"observedGeneration": 3}})


def test_addresses_are_judged_as_the_server_judges_them(cluster):
    firewall, egress, cache = map(example, ("ClusterFirewall", "NetworkEgress", "NodeLocalDNS"))
    for address in ADDRESSES:
        firewall["spec"]["clusterRules"][0]["sources"] = [address]
        egress["spec"]["target"] = {"ip": {"address": address}}
        cache["spec"]["dnsIP"] = address
        for document in (firewall, egress, cache):
            assert_agree(cluster, document)


def _rules(count, **fields):
    return {"clusterRules": [RULE | {"name": f"r{n}", **fields} for n in range(count)]}


@pytest.mark.parametrize(
    ("kind", "spec", "admitted"),
    [
        ("ClusterFirewall", _rules(1000), True),
        ("ClusterFirewall", _rules(1001), False),
        ("ClusterFirewall", _rules(2, name="twice"), False),
        ("ClusterFirewall", _rules(1, protocol="ICMP"), False),
        ("ClusterFirewall", _rules(1, protocol=None), False),
        ("ClusterFirewall", _rules(1, protocol="ICMP", ports=[]), True),
        ("ClusterFirewall", _rules(2, sources=["::1"] * 10_000), False),
        ("NetworkEgress", {"target": {}}, False),
        ("NetworkEgress", {"target": {"ip": {"address": "::1"}, "fqdn": None}}, True),
        ("NetworkEgress", {"ports": [{"name": n, "port": 53} for n in "ab"]}, False),
        ("NodeLocalDNS", {"dnsIP": "fd00::a"}, False),
        ("NodeLocalDNS", {"healthPort": 9253}, False),
    ],
)
def test_limits_and_rules(cluster, kind, spec, admitted):
    document = example(kind)
    document["spec"] |= spec
    assert assert_agree(cluster, document) == admitted


def test_yaml_is_read_as_kubectl_reads_it(cluster):
    scalars = (
        "y n Yes NO on oFF ~ Null 010 08 0o17 0x1F 0b11 1_000 +1 -0 1e3 22.0 1.5 .5 1. 1e999 "
        "22:22 2001:0:0:0:0:0:0:1 2024-01-01 = 1.2.3 8000-8100 _1 0x '22' \"on\""
    )
    text = "\n".join(
        [
            "apiVersion: addons.x-k8s.io/v1alpha1",
            "kind: NodeLocalDNS",
            "metadata: {name: a, namespace: default}",
            "spec:",
            "  patches:",
            "  - &base {a: 1, b: 2, 3: x, on: x, tagged: !!str 1, twice: 1, twice: 2}",
            "  - {b: 3, <<: *base, a: 4}",
            "  - {<<: [{a: 5}, *base]}",
            "  - scalars:",
            *(f"    - {scalar}" for scalar in scalars.split()),
        ]
    )
    sent = cluster.kubectl("create", "--dry-run=server", "-ojson", "-f-", stdin=text)
    (document,) = documents(text)
    assert json.dumps(document.value["spec"], sort_keys=True) == json.dumps(
        json.loads(sent)["spec"], sort_keys=True
    )
