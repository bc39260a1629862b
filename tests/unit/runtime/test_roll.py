from datetime import UTC, datetime

import msgspec
import pytest

from api.meta import Object, ObjectMeta
from manager.replicas.registry import PREFIX, Entry, ReplicaPod, ReplicaRegistry, awaited, members

ROLL = ReplicaRegistry(("home", "replicas"))


def entry(host, version, second=0):
    renewed = datetime(2030, 1, 1, 0, 0, second, tzinfo=UTC)
    return Entry(host, 7, renewed, 10, {"topic": {"site": version}})


def pod(name, ready="True", protocol="UDP", namespace="home"):
    body = {
        "metadata": {"name": name, "namespace": namespace},
        "spec": {"containers": [{"ports": [{"protocol": protocol}]}]},
        "status": {"conditions": [{"type": "Ready", "status": ready}]},
    }
    return msgspec.convert(body, ReplicaPod)


@pytest.mark.parametrize(
    ("entered", "pods", "why"),
    [
        ([], [], "no replica that serves has reported"),
        ([entry("a", "2"), entry("vm", "2")], [pod("a")], None),
        ([entry("a", "2"), entry("vm", "1")], [pod("a")], "1 of 2 replicas have confirmed it; wa"),
        ([entry("a", "2")], [pod("a"), pod("released")], "released reports nothing"),
        ([entry("a", "2"), entry("b", "1")], [pod("a"), pod("b", ready="False")], None),
        ([entry("a", "2")], [pod("a"), pod("firewall-only", protocol="TCP")], None),
        ([entry("a", "2", 30), entry("a", "1", 10)], [pod("a")], None),
        ([entry("a", "1", 30), entry("a", "2", 10)], [pod("a")], "waiting for a"),
    ],
)
def test_every_replica_that_serves_must_confirm(entered, pods, why):
    found = awaited(members(entered, pods), "topic", "site", "2")
    assert found is None if why is None else why in found


def test_pods_behind_kube_dns_count_only_for_the_install_that_they_belong_to():
    def names(entered):
        pods = [pod(name, namespace="kube-system") for name in ("a", "silent")]
        return [each.name for each in ROLL.members_of(entered, pods)]

    assert {each.namespace for each in ROLL.pods} == {"home", "kube-system"}
    assert names([entry("a", "2")]) == ["a", "silent"]
    assert names([entry("vm", "2")]) == ["vm (pid 7)"]


def test_a_renewal_causes_no_pass_and_a_confirmation_does():
    def lease(each):
        notes = {PREFIX + "a": msgspec.json.encode(each).decode(), PREFIX + "b": "{", "c": "d"}
        return Object(ObjectMeta(annotations=notes))

    narrow = ROLL.reads(ROLL.lease)[0].narrow
    assert narrow(lease(entry("a", "1")), lease(entry("a", "1", 10)), None) == ()
    assert narrow(lease(entry("a", "1")), lease(entry("a", "2", 10)), None) is None
