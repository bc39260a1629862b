"""What must never happen to a node: a crashed neighbour, lost rules, or a lockout."""

import contextlib
import itertools
import json
import subprocess
from pathlib import Path

import pytest

from api.firewall.node import NODE_FIREWALL_CRD
from netsteward.demo.process import netsteward
from tests.e2e.firewall.agent import API_PORT
from tests.e2e.firewall.edge import Edge, message, nothing_gets_through
from tests.e2e.firewall.nft_versions import RELEASES, nft
from tests.e2e.firewall.site import DROPPED, OFFICE, PASSES, POD, STRANGER, Relay, listening, udp
from tests.support import nodelocaldns, released
from tests.support.firewall import rule
from tests.support.waiting import eventually, eventually_equal

LISTS = rule("lists", ports=[9200, 9300], sources=["203.0.113.0/24", STRANGER[4], STRANGER[6]])
DNS = rule("dns", protocol="UDP", ports=[53, 5353], interfaces=["eth0", "eth1"])
NO_WAY_OUT = rule("no-way-out", "Reject", direction="Egress")


def exit_code(edge, version, *arguments):
    with edge.site.node.entered():
        return subprocess.run([nft(version), *arguments], capture_output=True).returncode


def test_the_upgrade_cures_a_table_that_crashes_other_programs(cluster):
    as_in_the_image = released.environment(released.FIRST) | {
        "PATH": f"{nft('1.1').parent}:/usr/bin"
    }
    with Edge(cluster, env=as_in_the_image) as edge:
        edge.enforce("a", LISTS, DNS)
        edge.enforce("b", rule("trial", ports=[1, 3]), mode="Audit")
        assert exit_code(edge, "1.0.6", "list", "ruleset") < 0
        with nothing_gets_through(edge.site, 53):
            edge.agent.kill()
            edge.api.cut()  # the cure does not wait for it
            edge.agent.start(wait=False)
            eventually_equal(lambda: exit_code(edge, "1.0.6", "list", "ruleset"), 0)
            edge.api.down = False
            eventually(edge.agent.is_ready)
        assert (edge.inbound(9200), edge.inbound(9200, OFFICE[4])) == (DROPPED, PASSES)
        assert exit_code(edge, "1.0.6", "list", "ruleset") == 0

        edge.agent.kill()  # and the release takes the table back
        with nothing_gets_through(edge.site, 53):
            edge.agent.start(env=released.environment(released.FIRST))


@pytest.mark.parametrize("version", RELEASES)
def test_the_agent_works_beside_each_nft_and_the_rescue_works_with_it(edge, version):
    def run(script):
        return edge.site.node.run(nft(version), script)

    run("add table inet other; add set inet other s { type ipv4_addr; elements = { 192.0.2.1 }; }")
    try:
        before = run("list table inet other")
        edge.enforce("a", LISTS, DNS)
        repairs = edge.agent.metric("netsteward_firewall_repairs_total")
        assert "9200" in run("list ruleset")
        run("delete table inet netsteward")
        eventually(lambda: edge.agent.metric("netsteward_firewall_repairs_total") > repairs)
        assert edge.inbound(9200) == DROPPED
        assert run("list table inet other") == before
    finally:
        run("delete table inet other")


@contextlib.contextmanager
def any_spec_is_admitted(cluster):
    """As by the CRD of a later release."""
    lax = json.loads(json.dumps(NODE_FIREWALL_CRD.definition()))
    spec = lax["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]
    spec["properties"]["rules"] = {"x-kubernetes-preserve-unknown-fields": True}
    del spec["x-kubernetes-validations"]  # they read the rules
    cluster.apply(lax)
    try:
        yield
    finally:
        cluster.apply(NODE_FIREWALL_CRD.definition())


def test_a_firewall_that_cannot_be_read_keeps_its_rules_and_says_why(cluster):
    def write(name, newer):
        with contextlib.suppress(Exception):  # until the API server uses the new schema
            edge.write(name, newer)
            return True

    with Edge(cluster) as edge, any_spec_is_admitted(cluster):
        edge.enforce("value", rule(ports=[80]))
        edge.enforce("field", rule(ports=[81]))
        edge.agent.kill()
        eventually(lambda: write("value", rule(action="Tarpit", ports=[80])))
        edge.write("field", rule("open", "Allow", ports=[81], exceptSources=[STRANGER[4]]))
        edge.agent.start()
        assert (edge.inbound(80), edge.inbound(81)) == (DROPPED, DROPPED)
        for name, cause in (("value", "Tarpit"), ("field", "spec.rules[0].exceptSources")):
            assert cause in message(edge.wait_for(name, type="Stalled", reason="Unreadable"))
        edge.enforce("other", rule(ports=[82]))
        cluster.delete("NodeFirewall", None)


def test_failsafes_that_fail_to_load_are_retried_and_nothing_is_ready_meanwhile(cluster, tmp_path):
    with Edge(cluster) as edge:
        edge.enforce("a", rule(ports=[22]))
        edge.agent.kill()
        # While the program that made a table with this flag runs, no other can change it.
        owned = tmp_path / "owned.nft"
        owned.write_text(edge.site.table().replace("{", "{ flags owner;", 1))
        edge.site.node.nft("delete table inet netsteward")
        with edge.site.node.entered():
            owner = subprocess.Popen(
                ["nft", "-i"], stdin=subprocess.PIPE, stdout=subprocess.DEVNULL
            )
        with owner:
            owner.stdin.write(f'include "{owned}"\n'.encode())
            owner.stdin.flush()
            eventually(edge.site.table)
            edge.agent.arguments.append(f"--failsafe-sources={OFFICE[4]}")
            edge.agent.start(wait=False)
            edge.wait_for("a", status="False", reason="LoadFailed")
            assert not edge.agent.is_ready()
        eventually(edge.agent.is_ready)
        edge.wait_for("a")
        assert (edge.inbound(22), edge.inbound(22, OFFICE[4])) == (DROPPED, PASSES)


def test_a_table_that_blocks_the_api_server_gets_the_failsafes_that_cure_it(cluster):
    with Edge(cluster) as edge:
        edge.enforce("a", NO_WAY_OUT, rule(ports=[80]))
        edge.agent.kill()
        moved = listening(edge.site.outside, STRANGER[4], API_PORT)
        kubeconfig = edge.agent.kubeconfig
        kubeconfig.write_text(kubeconfig.read_text().replace(OFFICE[4], STRANGER[4]))
        with Relay(moved, edge.api._dial):
            edge.agent.start()
            edge.enforce("b", rule(ports=[81]))
        assert edge.inbound(80) == DROPPED


def test_the_last_good_rules_are_back_after_a_reboot_before_the_api_server_is(cluster, tmp_path):
    pod = {f"NETSTEWARD_POD_{it.upper()}": f"its-{it}" for it in ("namespace", "name", "uid")}
    with Edge(cluster, f"--state-dir={tmp_path}", env=pod) as edge:
        reporter = edge.enforce("a", LISTS, NO_WAY_OUT, rule("ssh", ports=[22]))["status"]["agent"]
        assert reporter["bootID"] == Path("/proc/sys/kernel/random/boot_id").read_text().strip()
        assert reporter["pod"] == {
            "namespace": "its-namespace",
            "name": "its-name",
            "uid": "its-uid",
        }
        edge.agent.kill()
        edge.api.cut()
        edge.site.node.nft("flush ruleset")
        edge.agent.start(wait=False)
        eventually_equal(lambda: edge.inbound(9200), DROPPED)
        assert (edge.inbound(22), edge.agent.is_ready()) == (PASSES, False)
        edge.api.down = False
        eventually(lambda: "pod" not in edge.wait_for("a")["status"]["agent"])

        edge.agent.kill()
        edge.site.node.run(*netsteward("agent", "--cleanup", f"--state-dir={tmp_path}"))
        assert (edge.site.table(), list(tmp_path.iterdir())) == ("", [])

        (tmp_path / "table.msgpack").write_text("cut off")
        edge.agent.start()
        assert "ignoring the saved rules" in edge.agent.log
        assert edge.inbound(9200) == DROPPED


@pytest.mark.parametrize(
    "damage",
    [
        "add table inet netsteward { flags dormant; }",
        "add chain inet netsteward prerouting { policy drop; }",
        "add map inet netsteward odd { type mark : verdict; }; "
        "add rule inet netsteward output meta mark vmap @odd",
    ],
)
def test_a_table_that_was_damaged_while_no_agent_ran_is_mended(edge, damage):
    edge.enforce("a", rule(ports=[80]))
    edge.agent.kill()
    edge.site.node.nft(damage)
    edge.agent.start()
    assert (edge.inbound(80), edge.inbound(81)) == (DROPPED, PASSES)
    assert "odd" not in edge.site.table()


def test_an_agent_that_is_killed_during_a_bad_change_takes_it_back(cluster, tmp_path):
    with Edge(cluster, f"--state-dir={tmp_path}", local_balancer=True) as edge:
        edge.enforce("a", rule(ports=[80]))
        edge.write("a", NO_WAY_OUT | {"action": "Deny"})
        eventually(lambda: "no-way-out" in edge.site.table(), interval=0.01)
        edge.agent.kill()
        edge.agent.start()
        edge.wait_for("a", type="Stalled", reason="RolledBack")
        assert edge.inbound(80) == DROPPED


def interfaces_of_the_caches():
    dual_stack = nodelocaldns.service("kube-dns", "10.96.0.10", "fd00:10:96::a")
    upstream = nodelocaldns.service("kube-dns-upstream", "10.96.7.7", "fd00:10:96::7")
    resource = nodelocaldns.resource(secondaryDNSIP="fd00::a")
    plan = nodelocaldns.plan_for(resource, dual_stack, upstream, nodelocaldns.kube_proxy(""))
    pod = nodelocaldns.children_of(plan)["DaemonSet", nodelocaldns.NAME]["spec"]["template"]["spec"]
    flags = (dict(itertools.pairwise(each["args"])) for each in pod["containers"])
    return [each.get("-interfacename", "nodelocaldns") for each in flags]  # the cache's default


@pytest.mark.parametrize("interface", interfaces_of_the_caches())
def test_node_local_dns_works_under_a_deny_all_with_no_flag(edge, interface):
    cache = "169.254.20.10"
    host = edge.site.node
    host.ip(f"link add {interface} type veth", f"address add {cache} dev {interface}")
    host.nft(f"""table ip cache {{
        chain arriving {{ type filter hook prerouting priority raw; ip daddr {cache} notrack; }}
        chain leaving {{ type filter hook output priority raw; ip saddr {cache} notrack; }}
    }}""")
    edge.enforce("a", rule("in", protocol="Any"), rule("out", protocol="Any", direction="Egress"))
    assert udp(edge.site.pod, host, cache, 53, POD[4]) == PASSES
    assert udp(edge.site.pod, host, cache, 54, POD[4]) == DROPPED
    host.ip(f"link delete {interface}")
    host.nft("delete table ip cache")
    eventually(lambda: "NodeLocal DNS" not in edge.site.table())
