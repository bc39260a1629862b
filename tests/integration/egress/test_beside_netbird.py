import pytest

from api.egress.spec import NETWORK_EGRESS_CRD
from tests.support.cluster import Refused, unique
from tests.support.contract import conditions
from tests.support.egress import copies, egress, port, slice_addresses, slice_ports, wait_for_rest
from tests.support.netbird import Operator, netbird_crd
from tests.support.waiting import eventually, eventually_equal

HTTPS = ("TCP", "192.0.2.5:443")


def use_crd(cluster, ours):
    def admits_twins():
        twins = egress("db", "default", ("a", "b"), ports=[port("a", 1), port("a", 2)])
        try:
            return bool(cluster.create(twins, dryRun="All"))
        except Refused:
            return False

    cluster.install_crds([NETWORK_EGRESS_CRD.definition() if ours else netbird_crd()])
    eventually_equal(admits_twins, not ours)


@pytest.fixture(scope="module", autouse=True)
def netbirds_crd(cluster, manager):
    use_crd(cluster, ours=False)
    yield
    use_crd(cluster, ours=True)


def standing_back(cluster, namespace):
    return cluster.wait_for(
        "NetworkEgress", "db", namespace, status="False", reason="OtherController"
    )


def test_under_netbirds_crd_an_egress_turns_ready_and_comes_to_rest(
    cluster, manager, namespace, router
):
    assert router.add("db", namespace) == {"https": 10000}
    assert "ports" not in cluster.get("NetworkEgress", "db", namespace)["status"]
    wait_for_rest(manager)


def test_what_only_netbirds_crd_admits_stalls_one_egress_and_keeps_its_traffic(
    cluster, namespace, router
):
    ports = router.add("db", namespace)
    cluster.apply(egress("db", namespace, router, ports=[port("a", 1), port("a", 2)]))
    cluster.create(egress("no.service", namespace, router, "192.0.2.7"))
    for name, cause in (("db", "same name"), ("no.service", "metadata.name")):
        found = cluster.wait_for("NetworkEgress", name, namespace, type="Stalled")
        assert cause in conditions(found)["Ready"]["message"]
    router.set_endpoints([{"addresses": ["198.51.100.2"]}])
    router.add("other", namespace, "192.0.2.6")
    eventually_equal(lambda: slice_addresses(cluster, "db", namespace), ["198.51.100.2"])
    assert slice_ports(cluster, "db", namespace) == ports
    assert router.ports() == {HTTPS: 10000, ("TCP", "192.0.2.6:443"): 10001}


def test_a_udp_port_does_not_turn_tcp_when_a_crd_drops_its_protocol(
    cluster, manager, namespace, router
):
    def stalled():
        cluster.wait_for("NetworkEgress", "log", namespace, type="Stalled", reason="ProtocolLost")
        router.add(unique("other"), namespace)  # so that a whole pass has run since
        assert router.ports()["UDP", "192.0.2.6:514"] == number
        assert ("TCP", "192.0.2.6:514") not in router.ports()
        (served,) = cluster.get("Service", "log", namespace)["spec"]["ports"]
        (copy,) = copies(cluster, "log", namespace)
        assert served["protocol"] == copy["ports"][0]["protocol"] == "UDP"

    def settled_as_udp():
        """For some seconds after a CRD has changed, open watches still read by the former one."""
        status = cluster.wait_for("NetworkEgress", "log", namespace)["status"]
        wait_for_rest(manager)
        assert [each["protocol"] for each in status.get("ports", ())] == ["UDP"]
        return router.ports().get(("UDP", "192.0.2.6:514"))

    def reconcile():
        change = {"metadata": {"annotations": {"touched": unique("at")}}}
        cluster.patch("NetworkEgress", "log", change, namespace)

    use_crd(cluster, ours=True)
    udp = [port("syslog", 514, "UDP")]
    router.add("log", namespace, "192.0.2.6", udp)
    number = eventually(settled_as_udp)
    use_crd(cluster, ours=False)
    reconcile()
    stalled()
    use_crd(cluster, ours=True)  # which fills in TCP
    reconcile()
    stalled()
    assert router.add("log", namespace, "192.0.2.6", udp) == {"syslog": number}
    router.add("log", namespace, "192.0.2.6", [port("syslog", 514)])
    assert ("TCP", "192.0.2.6:514") in router.ports()
    use_crd(cluster, ours=False)


def test_traffic_does_not_move_when_a_crd_drops_a_target_port(cluster, manager, namespace, router):
    def stalled():
        change = {"metadata": {"annotations": {"touched": unique("at")}}}
        cluster.patch("NetworkEgress", "web", change, namespace)
        cluster.wait_for("NetworkEgress", "web", namespace, type="Stalled", reason="TargetPortLost")
        router.add(unique("other"), namespace)  # so that a whole pass has run since
        assert dests() == {"192.0.2.6:8080"}
        assert slice_ports(cluster, "web", namespace) == ports

    def dests():
        return {dest for _, dest in router.ports()} - {HTTPS[1]}

    def settled(*wanted):
        """For some seconds after a CRD has changed, open watches still read by the former one."""
        router.add("web", namespace, "192.0.2.6", list(wanted))
        status = cluster.get("NetworkEgress", "web", namespace)["status"]
        assert dests() == {each["dest"] for each in status.get("ports", ())}
        return dests()

    use_crd(cluster, ours=True)
    moved = port("http", 80) | {"targetPort": 8080}
    eventually_equal(lambda: settled(moved), {"192.0.2.6:8080"})
    ports = slice_ports(cluster, "web", namespace)
    use_crd(cluster, ours=False)
    stalled()
    use_crd(cluster, ours=True)
    stalled()
    eventually_equal(lambda: settled(moved), {"192.0.2.6:8080"})
    assert slice_ports(cluster, "web", namespace) == ports
    eventually_equal(lambda: settled(port("http", 80)), {"192.0.2.6:80"})
    use_crd(cluster, ours=False)


def test_we_stand_back_while_the_operator_runs_and_take_over_once_it_stops(
    cluster, manager, namespace, router
):
    assert manager.terminate() == 0
    cluster.create(egress("db", namespace, router))
    operator = Operator(router, "db", namespace, 41234)
    operator.reconcile()
    text = router.config_map()["data"]
    with operator:
        manager.start()
        resource = standing_back(cluster, namespace)
        assert "netbird-operator" in conditions(resource)["Ready"]["message"]
        eventually(lambda: "OtherController" in [e["reason"] for e in cluster.events(resource)])
        operator.set_ready()

        def question():
            return (
                router.config_map()["metadata"]
                .get("annotations", {})
                .get("netsteward.dev/takeover-asked")
            )

        first = eventually(question)
        eventually(lambda: question() != first)  # a whole round, in which it answered
        written = [write.resource for write in manager.writes(namespace=namespace)]
        assert not {"endpointslices", "services"} & set(written)
        assert written.count("networkegresses/status") == 1
        assert router.config_map()["data"] == text

    def names():
        return [copy["metadata"]["name"] for copy in copies(cluster, "db", namespace)]

    eventually(lambda: operator.slice not in names())
    wait_for_rest(manager)
    cluster.wait_for("NetworkEgress", "db", namespace, reason="Forwarding")
    (copy,) = copies(cluster, "db", namespace)
    assert "netbird.io/last-updated" not in copy["metadata"]["labels"]
    assert (copy["ports"][0]["port"], router.ports()) == (41234, {HTTPS: 41234})

    # The operator's field manager still holds port 443 of the Service.
    router.add("db", namespace, ports=[port("https", 8443)])
    assert [p["port"] for p in cluster.get("Service", "db", namespace)["spec"]["ports"]] == [8443]


def test_any_manager_that_undoes_three_repairs_is_left_alone_until_it_stops(
    cluster, namespace, router
):
    router.add("db", namespace)
    for _ in range(3):
        router.write_rules([], "gitops")
        eventually_equal(router.ports, {HTTPS: 10000})
    router.write_rules([], "gitops")
    assert "gitops" in conditions(standing_back(cluster, namespace))["Ready"]["message"]
    cluster.wait_for("NetworkEgress", "db", namespace)
    assert router.ports() == {HTTPS: 10000}
    assert slice_ports(cluster, "db", namespace) == {"https": 10000}


def test_slices_in_a_namespace_that_is_not_allowed_hold_up_no_other_egress(
    cluster, namespace, router
):
    outsider = cluster.new_namespace()
    router.annotate("isolate", "false")
    router.allow(namespace)
    cluster.create(egress("db", outsider, router))
    cluster.wait_for("NetworkEgress", "db", outsider, status="False", reason="NamespaceNotAllowed")
    Operator(router, "db", outsider, 41234).reconcile()
    router.add("db", namespace, "192.0.2.6")
    assert list(router.ports()) == [("TCP", "192.0.2.6:443")]
    assert "netsteward.dev/taken-over-from" not in router.config_map()["metadata"]["annotations"]
    cluster.delete("NetworkEgress", "db", outsider)
