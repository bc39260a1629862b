"""What each release stored opens unchanged, after an upgrade and after a rollback."""

import json
import re
from functools import partial

import dns.message
import dns.query
import pytest

from tests.promises import recorded, stored
from tests.promises.stored import SUBJECTS
from tests.support import released
from tests.support.cluster import running_cluster
from tests.support.contract import conditions
from tests.support.egress import egress, wait_for_rest
from tests.support.waiting import eventually

SAVED_COPY = "netsteward-dnsconfig"  # it names the rejected version, which a restore renumbers
RULES = "networkrouter-office-forwarder"  # its ConfigMap gains the addresses that would be a loop
CACHE = "node-local-dns"  # its Corefile learns to pass pods' addresses on; its pods only reload


@pytest.fixture(scope="module", params=["first-objects", "objects"])
def cluster(request, tmp_path_factory):
    with running_cluster(tmp_path_factory.mktemp("cluster")) as running:
        stored.prepare(running)
        running.stored = by_name(recorded(request.param))
        stored.restore(running, running.stored.values())
        yield running


def by_name(objects):
    return {
        (each["kind"], each["metadata"].get("namespace"), each["metadata"]["name"]): each
        for each in objects
    }


def routes(config_map):
    """The cache's data, with only the zones, addresses and servers of each Corefile."""
    kept = re.compile(r"^(?:\S+:53|\s+(?:bind|forward|health)) .*", re.MULTILINE)
    data = config_map["data"].items()
    return {key: kept.findall(text) if "Corefile" in key else text for key, text in data}


def answer(replica, name):
    query = dns.message.make_query(name, "A")
    reply = dns.query.udp(query, "127.0.0.1", port=replica.dns_port, timeout=20)
    return [record.address for records in reply.answer for record in records]


def cut_to(new, old):
    """`new` without the fields that `old` lacks: a new field may have a default."""
    if isinstance(old, dict):
        return {key: cut_to(new[key], value) for key, value in old.items()}
    if isinstance(old, list):
        return [cut_to(*pair) for pair in zip(new, old, strict=True)]
    return new


def check_nothing_changed(cluster, manager, reconciles=True):
    assert answer(manager, "wiki.example") == ["192.0.2.80"], "from the saved copy"
    if ("ClusterDNSPolicy", None, "site") in cluster.stored:
        assert answer(manager, "fixed.example") == ["192.0.2.81"], "from the last good version"
    eventually(manager.is_leader)
    if reconciles:
        passes = partial(manager.metric, "controller_runtime_reconcile_total", result="success")
        for name in ("firewall", "egress", "nodelocaldns"):
            eventually(partial(passes, controller=name))
    wait_for_rest(manager)
    now = by_name(stored.objects(cluster))
    for key, before in cluster.stored.items():
        after = now[key]
        if key[0] in SUBJECTS:
            assert cut_to(after["spec"], before["spec"]) == before["spec"]
            assert after["metadata"].get("finalizers") == before["metadata"].get("finalizers")
            assert conditions(after)["Ready"]["status"] == conditions(before)["Ready"]["status"]
        elif key[0] == "ConfigMap" and key[2] in (SAVED_COPY, RULES):
            assert after["data"] == before["data"]
        elif key[0] == "NetworkPolicy":  # it gains the router's pods as owners
            assert after["spec"] == before["spec"]
        elif key[0] == "ConfigMap" and key[2] == CACHE:
            assert routes(after) == routes(before)
        else:
            assert after == before
    assert not [write for write in manager.writes() if write.verb == "delete"]


def test_a_new_image_under_the_old_crds_and_roles_serves_dns_and_harms_nothing(cluster):
    with released.limit_to_released_rights(stored.manager(cluster, crds=False)) as manager:
        check_nothing_changed(cluster, manager, reconciles=False)
        assert manager.terminate() == 0


def test_an_upgrade_rewrites_no_child_and_neither_does_a_rollback(cluster):
    with stored.manager(cluster, crds=True) as manager:
        check_nothing_changed(cluster, manager)
        assert manager.terminate() == 0
    with released.running(stored.manager(cluster, crds=False)) as manager:
        check_nothing_changed(cluster, manager)
        assert manager.terminate() == 0


def test_stored_resources_can_be_edited_and_deleted_and_ports_stay(cluster):
    def rules():
        saved = cluster.get("ConfigMap", RULES, stored.ROUTERS)
        return json.loads(saved["data"]["rules.json"])

    before = rules()
    with stored.manager(cluster, crds=True):
        # The upgrade step for a router that has limits, and no selector to isolate by.
        opted_out = {"metadata": {"annotations": {"netsteward.dev/isolate": "false"}}}
        cluster.patch("Service", RULES, opted_out, stored.ROUTERS)
        cluster.create(egress("new", stored.TEAM, (stored.ROUTERS, "office"), "192.0.2.77"))
        cluster.wait_for("NetworkEgress", "new", stored.TEAM)
        assert [rule for rule in rules() if rule["dest"] != "192.0.2.77:443"] == before
        assert len({rule["port"] for rule in rules()}) == len(before) + 1
        for key, each in cluster.stored.items():
            if key[0] in SUBJECTS:
                kind, namespace, name = key
                again = {part: each[part] for part in ("apiVersion", "kind", "spec")}
                metadata = {"name": f"{name}-again", "namespace": namespace}
                cluster.create(
                    again | {"metadata": metadata}, dryRun="All", fieldValidation="Strict"
                )
                cluster.delete(kind, name, namespace)
                cluster.wait_gone(kind, name, namespace)
    assert cluster.list("NodeFirewall") == cluster.list("ControllerRevision") == []
    assert cluster.list("DaemonSet") == []
