"""The runtime's promises, shown with a toy controller: a Box owns a ConfigMap for each item."""

import asyncio
import contextlib

import msgspec
import pytest
from prometheus_client import REGISTRY

from api.crd import CustomResource
from api.kind import CONFIG_MAP, SERVICE, Kind
from api.meta import Model, Object
from api.status import InventoryStatus
from manager.kube.watch import Watch
from manager.runtime.declaration import Controller, Owns, Reads, Reconciler, Task, every
from manager.runtime.manager import Manager
from manager.runtime.plan import Child, Plan, Ready
from manager.settings import ServerSettings
from tests.support.cluster import Refused
from tests.support.contract import conditions
from tests.support.proxy import WRITES
from tests.support.waiting import soon


class BoxSpec(Model):
    stages: tuple[tuple[str, ...], ...] = ()
    value: str = ""


class Box(Object):
    spec: BoxSpec
    status: InventoryStatus = msgspec.field(default_factory=InventoryStatus)


class Item(Object):
    data: dict[str, str] = msgspec.field(default_factory=dict)


class Service(Object):
    spec: dict = msgspec.field(default_factory=dict)


BOX = Kind("test.netsteward.dev", "v1", "Box", "boxes")


class Crashing(Task):
    starts = 0

    async def run(self, context):
        self.starts += 1
        raise OSError("out of order")


class Boxes:
    def __init__(self, cluster, namespace):
        self.cluster, self.namespace = cluster, namespace
        self.items = Watch(CONFIG_MAP, Item, namespace, labels="boxed")
        self.crashing = Crashing()
        self.passes = 0
        self.reads = []

    def plan(self, box, _):
        self.passes += 1
        if box.spec.value == "bug":
            raise KeyError("oops")

        def item(name):
            metadata = {"name": name, "namespace": self.namespace, "labels": {"boxed": "yes"}}
            return Child(self.items, {"metadata": metadata, "data": {"v": box.spec.value}})

        return Plan(Ready("Packed", "packed"), [map(item, stage) for stage in box.spec.stages])

    @contextlib.asynccontextmanager
    async def running(self, connection):
        subject = Watch(BOX, Box, self.namespace)
        reconciler = Reconciler("box", subject, self.plan, [Owns(self.items)], self.reads)
        controllers = [Controller("box", [reconciler]), Controller("crash", tasks=[self.crashing])]
        stop = asyncio.Event()
        manager = asyncio.create_task(
            Manager(
                controllers,
                connection,
                ServerSettings(metrics_bind_address=None, health_probe_bind_address=None),
            ).run(stop)
        )
        yield self
        stop.set()
        await manager

    def put(self, *stages, name="box", value="1"):
        metadata = {"name": name, "namespace": self.namespace}
        spec = {"stages": stages, "value": value}
        return self.cluster.apply({**BOX.type_meta, "metadata": metadata, "spec": spec})

    async def reach(self, reason, name="box"):
        status = "True" if reason == "Packed" else "False"
        return await asyncio.to_thread(
            self.cluster.wait_for, "Box", name, self.namespace, status=status, reason=reason
        )

    def contents(self):
        found = self.cluster.list("ConfigMap", self.namespace)
        return {item["metadata"]["name"]: item["data"]["v"] for item in found}


@pytest.fixture
async def boxes(cluster, namespace, client):
    cluster.install_crds([CustomResource(BOX, Box).definition()])
    async with Boxes(cluster, namespace).running(client.connection) as running:
        yield running


def inventory(box):
    return [entry["id"].split("_")[1] for entry in box["status"]["inventory"]["entries"]]


async def test_children_are_applied_and_pruned_while_another_controller_fails(boxes):
    boxes.put(["a", "b"])
    assert inventory(await boxes.reach("Packed")) == ["a", "b"]
    boxes.put(["b", "c"], value="2")
    box = await boxes.reach("Packed")
    assert boxes.contents() == {"b": "2", "c": "2"}
    assert inventory(box) == ["b", "c"]
    expected = {"applied 2 ConfigMap", "applied 2 ConfigMap, deleted 1 ConfigMap"}
    await soon(lambda: {event["message"] for event in boxes.cluster.events(box)} == expected)
    await soon(lambda: boxes.crashing.starts > 1)


async def test_a_spec_that_a_watch_had_pruned_is_planned_again(cluster, namespace, client):
    class Pruning(Boxes):
        def plan(self, box, _):
            if not box.status.conditions:
                box.spec.value = "pruned"  # in the cache, until the reply to our write comes
            return Plan(Ready("Packed" if box.spec.value == "1" else "Pruned", "packed"))

    cluster.install_crds([CustomResource(BOX, Box).definition()])
    async with Pruning(cluster, namespace).running(client.connection) as boxes:
        boxes.put()
        assert (await boxes.reach("Packed"))["metadata"]["generation"] == 1


async def test_a_pruned_child_leaves_the_inventory_though_the_watch_lags(boxes, proxy):
    boxes.put(["a", "b"])
    await boxes.reach("Packed")
    proxy.inject("DELETE ", before=proxy.stall_open_watches)
    boxes.put(["b"])
    assert inventory(await boxes.reach("Packed")) == ["b"]


async def test_what_is_added_while_a_spec_is_replaced_is_removed_too(
    cluster, namespace, client, proxy
):
    def select(**labels):
        cluster.patch("Service", "web", {"spec": {"selector": labels}}, namespace)

    def plan(_, view):
        found = view[services].get((namespace, "web"))
        body = {
            "metadata": {"name": "web", "namespace": namespace},
            "spec": {"ports": [{"port": 1}]},
        }
        replace = bool(found and "selector" in found.spec)
        return Plan(Ready("Packed", "packed"), [[Child(services, body, replace_spec=replace)]])

    services = Watch(SERVICE, Service, namespace)
    boxes = Boxes(cluster, namespace)
    boxes.plan, boxes.items = plan, services
    cluster.install_crds([CustomResource(BOX, Box).definition()])
    async with boxes.running(client.connection):
        boxes.put()
        await boxes.reach("Packed")
        between = proxy.inject("PATCH .*force=true", times=1, before=lambda: select(second="x"))
        select(first="x")
        await soon(lambda: len(proxy.seen("PATCH .*Strict")) == 2)
        await soon(lambda: "selector" not in cluster.get("Service", "web", namespace)["spec"])
        assert between.hits


async def test_no_pass_runs_while_one_of_its_watches_is_down(boxes, proxy):
    boxes.put(["a"])
    await boxes.reach("Packed")
    await soon(lambda: proxy.seen("GET .*/configmaps.*watch=true"))
    proxy.cut()
    proxy.heal()
    down = proxy.inject("GET .*/configmaps", status=503)
    await soon(lambda: down.hits)
    boxes.put(["a"], value="2")
    await soon(lambda: len(proxy.seen("GET .*/boxes.*watch=true")) > 1)
    hits = down.hits
    await soon(lambda: down.hits > hits + 1)
    assert boxes.contents() == {"a": "1"}
    proxy.heal()
    await boxes.reach("Packed")


async def test_a_requested_pass_is_echoed_and_writes_no_child(boxes, proxy):
    boxes.put(["a"])
    await boxes.reach("Packed")
    request = {"metadata": {"annotations": {"reconcile.fluxcd.io/requestedAt": "again"}}}
    boxes.cluster.patch("Box", "box", request, boxes.namespace)

    def echoed():
        status = boxes.cluster.get("Box", "box", boxes.namespace)["status"]
        return status.get("lastHandledReconcileAt") == "again"

    await soon(echoed)
    assert len(proxy.seen(WRITES + ".*/configmaps")) == 1


async def test_a_failed_stage_holds_back_the_next_but_not_its_siblings(boxes, proxy):
    fault = proxy.inject("PATCH .*/configmaps/a", status=500)
    boxes.put(["a", "b"], ["c"])
    box = await boxes.reach("WriteFailed")
    assert box["status"]["observedGeneration"] == -1
    assert "Reconciling" in conditions(box)
    await soon(lambda: fault.hits >= 4)
    assert boxes.contents() == {"b": "1"}
    assert len(proxy.seen("PUT .*/status")) == 1  # retries repeat neither status nor Event
    assert [event["type"] for event in boxes.cluster.events(box)].count("Warning") == 1
    proxy.heal()
    await boxes.reach("Packed")
    assert boxes.contents() == {"a": "1", "b": "1", "c": "1"}


async def test_a_refused_child_holds_up_pruning_only_from_an_earlier_stage(boxes, proxy):
    boxes.put(["old"])
    await boxes.reach("Packed")
    proxy.inject("PATCH .*/configmaps/bad", status=403)
    boxes.put(["bad"], ["new"])
    await boxes.reach("Forbidden")
    assert boxes.contents() == {"old": "1"}
    boxes.put(["new"], ["bad"])
    await boxes.reach("Forbidden")
    assert boxes.contents() == {"new": "1"}


async def test_an_on_demand_watch_runs_only_while_a_plan_asks_for_it(
    cluster, namespace, client, proxy
):
    def plan(box, view):
        seen[box.metadata.name].append(view.on_demand(notes) and view[notes].all_keys())
        return Plan(Ready("Packed", "packed"), demands=[notes] if box.spec.value == "ask" else [])

    def add_note(name):
        metadata = {"name": name, "namespace": namespace, "labels": {"note": ""}}
        cluster.create({**CONFIG_MAP.type_meta, "metadata": metadata})

    seen = {"box": [], "other": []}
    notes, boxes = Watch(CONFIG_MAP, Item, namespace, labels="note"), Boxes(cluster, namespace)
    boxes.plan = plan
    boxes.reads = [Reads(notes, every(Watch(BOX, Box, namespace)), on_demand=True)]
    cluster.install_crds([CustomResource(BOX, Box).definition()])
    add_note("a")
    async with boxes.running(client.connection):
        boxes.put(name="other")
        await boxes.reach("Packed", "other")
        assert not proxy.seen("GET .*labelSelector=note")
        boxes.put(value="ask")
        await soon(lambda: [(namespace, "a")] in seen["box"])
        add_note("b")
        await soon(lambda: len(seen["box"][-1]) == 2)
        assert not any(seen["other"])
        cluster.delete("Box", "box", namespace)
        labels = {"watch": str(notes)}
        await soon(lambda: REGISTRY.get_sample_value("netsteward_watch_objects", labels) is None)


async def test_a_failed_prune_stays_on_record_and_is_retried(boxes, proxy):
    boxes.put(["a", "b", "c"])
    await boxes.reach("Packed")
    proxy.inject("DELETE .*/configmaps/b", status=500)
    boxes.put([])
    await boxes.reach("WriteFailed")
    await soon(lambda: inventory(boxes.cluster.get("Box", "box", boxes.namespace)) == ["b"])
    proxy.heal()
    await boxes.reach("Packed")
    assert boxes.contents() == {}


async def test_a_child_that_the_server_rejects_waits_for_a_change(boxes, proxy):
    boxes.put(["Not_A_Name"])
    box = await boxes.reach("ChildRejected")
    assert "Stalled" in conditions(box)
    clock = proxy.inject("PATCH .*/configmaps/clock", status=500)
    boxes.put(["clock"], name="retrying")
    await soon(lambda: clock.hits >= 5)
    assert len(proxy.seen("PATCH .*/Not_A_Name")) == 1
    boxes.put(["a"])
    await boxes.reach("Packed")


async def test_children_that_are_always_refused_hold_up_no_other(boxes, proxy):
    proxy.inject("PATCH .*/configmaps/bad", status=403)
    good = [f"good{number}" for number in range(20)]
    boxes.put([*(f"bad{number}" for number in range(100)), *good])
    box = await boxes.reach("Forbidden")
    assert sorted(boxes.contents()) == sorted(good)
    assert conditions(box)["Ready"]["message"].endswith("(and 99 more)")
    await soon(lambda: len(proxy.seen("PATCH .*/configmaps/bad99[?]")) > 1)  # retries take turns
    proxy.heal()
    await boxes.reach("Packed")


async def test_children_that_always_meet_an_error_take_turns_with_the_others(boxes, proxy):
    proxy.inject("PATCH .*/configmaps/bad", status=500)  # as from a webhook that is down
    boxes.put([*(f"bad{number}" for number in range(50)), "good"])
    await soon(lambda: boxes.contents() == {"good": "1"})


async def test_a_bug_in_a_plan_touches_only_its_subject(boxes):
    boxes.put(["a"])
    await boxes.reach("Packed")
    boxes.put([], value="bug")
    boxes.put(["b"], name="other")
    await boxes.reach("InternalError")
    await boxes.reach("Packed", "other")
    assert boxes.contents() == {"a": "1", "b": "1"}


async def test_a_strangers_object_is_left_alone_until_it_is_gone(boxes, proxy):
    metadata = {"name": "a", "namespace": boxes.namespace}
    boxes.cluster.create({**CONFIG_MAP.type_meta, "metadata": metadata, "data": {"v": "theirs"}})
    boxes.put(["a"])
    box = await boxes.reach("NameTaken")
    assert "was not made by netsteward" in conditions(box)["Ready"]["message"]
    await soon(lambda: boxes.passes >= 4)
    assert boxes.contents() == {"a": "theirs"}
    assert len(proxy.seen("PATCH")) == 1  # retries only look
    boxes.cluster.delete("ConfigMap", "a", boxes.namespace)
    await boxes.reach("Packed")


async def test_a_child_that_lost_its_label_is_repaired(boxes):
    boxes.put(["a"])
    await boxes.reach("Packed")
    edit = {"metadata": {"labels": None}, "data": {"v": "edited"}}
    boxes.cluster.patch("ConfigMap", "a", edit, boxes.namespace)
    await soon(lambda: boxes.contents() == {"a": "1"})


async def test_a_write_whose_reply_is_lost_is_not_lost(boxes, proxy):
    for pattern in ("PATCH", "PUT"):
        proxy.inject(pattern, lose_reply=True, times=1)
    boxes.put(["a"])
    assert inventory(await boxes.reach("Packed")) == ["a"]


async def test_a_long_pass_says_that_it_is_working(boxes, proxy):
    proxy.inject("PATCH", hang=True)
    boxes.put([f"item-{n}" for n in range(60)])
    box = await asyncio.to_thread(
        boxes.cluster.wait_for, "Box", "box", boxes.namespace, status="Unknown"
    )
    assert conditions(box)["Reconciling"]["message"] == "writing 60 objects"
    await soon(lambda: len(proxy.seen("PATCH")) >= 8)
    boxes.put([], name="small")
    await boxes.reach("Packed", "small")
    assert len(proxy.seen("PATCH")) == 8  # concurrency is bounded


async def test_a_child_that_a_policy_denies_is_retried(boxes):
    cluster, name = boxes.cluster, boxes.namespace
    header = {"apiVersion": "admissionregistration.k8s.io/v1", "metadata": {"name": name}}
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "operations": ["*"]}
    policy = {
        "matchConstraints": {"resourceRules": [rule | {"resources": ["configmaps"]}]},
        "validations": [{"expression": f"request.namespace != '{name}'"}],
    }
    binding = {"policyName": name, "validationActions": ["Deny"]}
    cluster.create(header | {"kind": "ValidatingAdmissionPolicy", "spec": policy})
    cluster.create(header | {"kind": "ValidatingAdmissionPolicyBinding", "spec": binding})

    def is_denied():
        probe = {**CONFIG_MAP.type_meta, "metadata": {"name": "probe", "namespace": name}}
        try:
            return not cluster.create(probe, dryRun="All")
        except Refused:
            return True

    await soon(is_denied)
    boxes.put(["a"])
    await boxes.reach("Forbidden")
    cluster.delete("ValidatingAdmissionPolicyBinding", name)
    cluster.delete("ValidatingAdmissionPolicy", name)
    await boxes.reach("Packed")
