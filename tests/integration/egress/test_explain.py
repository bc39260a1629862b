"""`explain egress`, with the real controller, a real relay, and servers on loopback."""

import socket

import pytest

from netsteward.demo.process import free_port
from tests.support import released
from tests.support.egress import Router, egress, port, slice_ports
from tests.support.relay import (
    Forwarder,
    accepts,
    ask,
    connect,
    connect_udp,
    rule,
    tcp_server,
    udp_server,
)
from tests.support.replica import Account, Replica
from tests.support.tools import report, tool
from tests.support.waiting import eventually, eventually_equal

DEBUG = f"127.0.0.1:{free_port()}"


@pytest.fixture(scope="module")
def manager(cluster):
    """The relay really listens, so the range is one that other workers' tests do not bind."""
    with Replica(cluster, "egress", "--egress-port-range=19000-19099") as replica:
        yield replica


@pytest.fixture(scope="module")
def router(cluster, manager):
    flags = f"--debug-bind-address={DEBUG}", "--deny-destinations=127.0.0.9", "--connect-timeout=1s"
    relay = Forwarder(cluster, *flags)
    made = Router(cluster, namespace=relay.namespace)
    with relay:
        yield made
        assert "Traceback" not in relay.log
    cluster.delete("Service", made.service, made.namespace)


@pytest.fixture
def explain(cluster, namespace):
    def run(*flags, kubeconfig=cluster.plane.kubeconfig, relay=DEBUG, code=None):
        where = [f"--kubeconfig={kubeconfig}", *([f"--relay={relay}"] if relay else [])]
        return report("explain", "egress", f"{namespace}/db", *where, *flags, code=code)

    return run


def states(chain):
    return [f"{link['link']} {link['state']}" for link in chain["links"]]


def broken(chain):
    link = chain["firstBroken"]
    return link and f"{link['link']}: {link['finding']}"


def loaded(router, explain, namespace, host, number, protocol="TCP"):
    """Makes the egress, and returns its relay port once the relay has loaded it."""
    relay_port = router.add("db", namespace, host, [port("p", number, protocol)])["p"]
    eventually(lambda: "relay ok" in states(explain()))
    return relay_port


def test_a_relay_of_the_last_release_dials_the_target_port(cluster, manager, namespace):
    relay, number = Forwarder(cluster, where=["--bind-address=127.0.0.1"]), free_port()
    router = Router(cluster, namespace=relay.namespace)
    router.annotate("isolate", "false")
    router.annotate("allowed-targets", {namespace: [f"127.0.0.1:{number}"]})
    moved, same = port("moved", 80) | {"targetPort": number}, port("same", number)
    ports = router.add("db", namespace, "127.0.0.1", [moved, same])
    assert router.rules() == [rule(ports["moved"], f"127.0.0.1:{number}")]
    assert ports["same"] == ports["moved"] == 19000
    with tcp_server(port=number), released.running(relay), connect(ports["moved"]) as client:
        assert ask(client) == b"ping"

    router.write_rules("corrupt")
    eventually_equal(router.rules, [rule(19000, f"127.0.0.1:{number}")])
    assert slice_ports(cluster, "db", namespace) == ports
    cluster.apply(egress("db", namespace, router, "127.0.0.1", [same | {"targetPort": 22}]))
    cluster.wait_for("NetworkEgress", "db", namespace, status="False", reason="TargetNotAllowed")
    cluster.delete("Service", router.service, router.namespace)


def test_the_whole_chain_is_shown_and_the_target_is_dialled_only_when_asked(
    cluster, router, explain, namespace
):
    number, heard = free_port(), []
    with tcp_server(heard.append, port=number):
        loaded(router, explain, namespace, "127.0.0.1", number)
        held = [f"{it} ok" for it in ("resource", "router", "service", "rules", "slices", "pods")]
        assert states(explain(code=0)) == [*held, "relay ok", "target unknown"]
        assert heard == []
        target = explain("--dial", code=0)["links"][-1]
        assert (target["state"], target["outcome"], target["relay"]) == ("ok", "connected", DEBUG)
        eventually_equal(lambda: len(heard), 1)
    where = f"--kubeconfig={cluster.plane.kubeconfig}", f"--relay={DEBUG}"
    assert "Every link holds" in tool("explain", "egress", f"{namespace}/db", *where).output


def test_the_latest_outcome_is_that_of_real_clients(router, explain, namespace):
    number = free_port()
    relay_port = loaded(router, explain, namespace, "127.0.0.1", number)
    accepts(relay_port)
    finding = eventually(lambda: broken(explain()))
    assert "target: TCP 127.0.0.1:" in finding and "refused at 20" in finding
    assert "listens on that port" in finding
    with tcp_server(port=number), connect(relay_port) as client:
        assert ask(client) == b"ping"
        assert explain(code=0)["links"][-1]["outcome"] == "connected"


def test_a_denied_and_a_silent_target_are_told_apart(router, explain, namespace):
    loaded(router, explain, namespace, "127.0.0.9", free_port())
    assert "denied by 127.0.0.9/32 in --deny-destinations" in broken(explain("--dial", code=1))
    with socket.create_server(("127.0.0.1", 0), backlog=0) as silent:
        number = silent.getsockname()[1]
        with connect(number):  # fills its queue: later SYNs are dropped
            loaded(router, explain, namespace, "127.0.0.1", number)
            assert explain("--dial", code=1)["firstBroken"]["outcome"] == "timeout"


def test_udp_holds_only_once_the_target_has_answered(router, explain, namespace):
    number = free_port()
    with udp_server(port=number):
        relay_port = loaded(router, explain, namespace, "127.0.0.1", number, "UDP")
        assert states(explain("--dial"))[-1] == "target unknown"
        with connect_udp(relay_port) as client:
            ask(client)
        assert explain()["links"][-1]["outcome"] == "answered"


def test_a_relay_without_the_rule_or_out_of_reach_is_named(cluster, router, explain, namespace):
    elsewhere = Router(cluster, "lab")
    elsewhere.add("db", namespace, "127.0.0.1", [port("p", free_port())])
    assert "--configmap-name" in broken(explain("--dial", code=1))
    assert states(explain(relay=f"127.0.0.1:{free_port()}", code=0))[-1] == "relay unknown"
    assert "--relay" in explain(relay=None, code=0)["links"][-1]["finding"]
    cluster.delete("Service", elsewhere.service, elsewhere.namespace)


def test_the_first_broken_object_is_named_even_while_no_manager_runs(
    cluster, manager, explain, namespace
):
    home = cluster.new_namespace("router")
    cluster.create(egress("db", namespace, (home, "office")))
    assert broken(explain(code=1)).startswith("router: no Service")
    router = Router(cluster, namespace=home, addresses=())
    eventually(lambda: broken(explain()).startswith("pods: "))
    router.set_endpoints([{"addresses": ["198.51.100.1"]}])
    cluster.wait_for("NetworkEgress", "db", namespace)

    assert manager.terminate() == 0
    router.set_endpoints([{"addresses": ["198.51.100.2"]}])
    assert broken(explain()).startswith("slices: their endpoints are out of date")
    router.write_rules([])
    assert broken(explain()).startswith("rules: rules.json lacks a rule")
    cluster.delete("Service", "db", namespace)
    assert broken(explain()).startswith("service: the Service does not exist: check with")
    cluster.delete("Service", router.service, home)
    manager.start()


def test_a_team_that_may_read_only_its_namespace_sees_its_part(cluster, router, explain, namespace):
    router.add("db", namespace, "127.0.0.1", [port("p", free_port())])
    account, rbac = Account(cluster, namespace), "rbac.authorization.k8s.io"
    header = {"apiVersion": f"{rbac}/v1", "metadata": {"name": "team", "namespace": namespace}}
    everything = {"apiGroups": ["*"], "resources": ["*"], "verbs": ["list"]}
    binding = {
        "roleRef": {"apiGroup": rbac, "kind": "Role", "name": "team"},
        "subjects": [{"kind": "ServiceAccount", "name": account.name, "namespace": namespace}],
    }
    account.grant(
        [
            header | {"kind": "Role", "rules": [everything]},
            header | {"kind": "RoleBinding"} | binding,
        ]
    )
    chain = explain(kubeconfig=account.kubeconfig(), relay=None, code=0)
    unknown = [state for state in states(chain) if not state.endswith(" ok")]
    assert unknown == ["router unknown", "relay unknown"]


def test_an_egress_that_does_not_exist_or_is_misspelt_is_an_error(cluster, manager):
    where = f"--kubeconfig={cluster.plane.kubeconfig}"
    assert (
        "default/no does not exist" in tool("explain", "egress", "default/no", where, code=1).output
    )
    assert "NAMESPACE/NAME" in tool("explain", "egress", "db", where, code=2).output
