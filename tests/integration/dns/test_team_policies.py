"""DNSPolicies, from a team with only the role `edit` into two running replicas, and back."""

import contextlib
import os
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import dns.message
import dns.query
import pytest
import yaml

from api.dnspolicy.spec import DNS_POLICY, DNS_POLICY_CRD
from controllers.dns.watches import DOMAINS_ANNOTATION
from netsteward.demo.process import Process
from netsteward.install.rbac import team_roles
from tests.support.cluster import Refused
from tests.support.contract import conditions
from tests.support.dns import result, service
from tests.support.dns_policy import answer, policy, rule, team_policy
from tests.support.dns_upstream import Upstream, answering
from tests.support.pods import add_pod
from tests.support.replica import Account, Replica
from tests.support.tools import report, tool
from tests.support.waiting import eventually, eventually_equal

KIND = DNS_POLICY.name
GUIDE = (Path(__file__).parents[3] / "docs/guides/team-domain.md").read_text()
OUTSIDE = "192.0.2.1"


@pytest.fixture(scope="module")
def rig(cluster):
    home, numbers, plane = cluster.new_namespace(), iter(range(1, 250)), cluster.plane
    with Upstream(answering(f"600 A {OUTSIDE}")) as upstream, contextlib.ExitStack() as stack:

        def replica():
            return Replica(cluster, "dns", f"--dns-upstreams={upstream}", namespace=home)

        replicas = [stack.enter_context(replica()) for _ in range(2)]
        for role in team_roles(DNS_POLICY_CRD):
            cluster.apply(role)
        flags = f"--kubeconfig={plane.kubeconfig}", "--leader-elect=false", "--secure-port=0"
        command = [plane.bin / "kube-controller-manager", *flags]
        only = "--controllers=clusterrole-aggregation-controller"
        with contextlib.ExitStack() as aggregating:
            aggregating.callback(Process([*command, only], plane.folder / "roles.log").stop)
            eventually(lambda: DNS_POLICY.plural in str(cluster.get("ClusterRole", "edit")))
            eventually(lambda: "services" in str(cluster.get("ClusterRole", "view")))
            eventually(lambda: "pods/status" in str(cluster.get("ClusterRole", "edit")))

        def reporting():
            lease = cluster.get("Lease", "netsteward-replicas", home)
            return lease and len(lease["metadata"].get("annotations", ()))

        eventually_equal(reporting, 2)

        def pod_in(namespace):
            add_pod(cluster, namespace, "a", address := f"127.0.5.{next(numbers)}")
            return address

        def team(domains=None):
            namespace = cluster.new_namespace()
            give(namespace, domains)
            return namespace, pod_in(namespace)

        def give(namespace, domains):
            change = {"metadata": {"annotations": {DOMAINS_ANNOTATION: domains}}}
            cluster.patch("Namespace", namespace, change)

        def gets(name, *sources, asked=replicas):
            """The last word of what each source gets, on which the replicas must agree."""
            query = dns.message.make_query(name, "A")
            first, *others = (
                [
                    result(dns.query.udp(query, "127.0.0.1", 20, each.dns_port, source=source))[-1]
                    for source in sources
                ]
                for each in asked
            )
            assert all(each == first for each in others)
            return first

        def says(namespace, **wanted):
            stored = cluster.wait_for(KIND, "own", namespace, **wanted)
            return conditions(stored)["Ready"]["message"]

        def member_of(namespace):
            """The flag that connects with the role `edit` there, and no other."""
            account = Account(cluster, namespace)
            options = "--clusterrole=edit", f"--user={account.user}", f"--namespace={namespace}"
            cluster.kubectl("create", "rolebinding", account.name, *options)
            return f"--kubeconfig={account.kubeconfig()}"

        admin = f"--kubeconfig={plane.kubeconfig}", f"--manager-namespace={home}"
        yield SimpleNamespace(**locals())
    for namespace in {each["metadata"]["namespace"] for each in cluster.list(KIND)}:
        cluster.delete(KIND, None, namespace)


def test_the_guide_does_what_it_says(rig, tmp_path):
    cluster, ana = rig.cluster, Account(rig.cluster, rig.home)

    def run(commands, kubeconfig=cluster.plane.kubeconfig):
        folders = cluster.plane.bin, Path(sys.executable).parent, os.defpath
        env = {"PATH": os.pathsep.join(map(str, folders)), "HOME": tmp_path}
        words = ["bash", "-ec", commands.replace("=ana", f"={ana.user}")]
        options = {"env": env | {"KUBECONFIG": kubeconfig}, "cwd": tmp_path, "text": True}
        done = subprocess.run(words, capture_output=True, **options)
        return done.returncode, done.stdout + done.stderr

    give, write, explain, take_back = re.findall(r"```sh\n(.*?)```", GUIDE, re.DOTALL)
    assert run(give)[0] == 0
    pods = rig.pod_in("shop"), rig.team()[1]
    code, shown = run(write, ana.kubeconfig())
    assert code == 0 and re.search(r"```text\n(.*?)\n```", GUIDE)[1] in shown, shown
    web = cluster.get("Service", "web", "shop")["spec"]["clusterIP"]
    assert re.search(rf"pay.example.org. +A +clients in namespace shop .* A {web}", shown)
    assert rig.gets("web.shop.example.com", *pods) == [web, web]
    assert rig.gets("pay.example.org", *pods) == [web, OUTSIDE]
    code, shown = run(explain, ana.kubeconfig())
    assert code == 0 and "shop/own/mock" in shown and "DNSPolicy shop/own" in shown and web in shown
    assert "Forbidden" in run(take_back, ana.kubeconfig())[1]
    assert run(take_back)[0] == 0
    eventually_equal(lambda: rig.gets("web.shop.example.com", *pods), [web, OUTSIDE])
    eventually_equal(lambda: rig.says("shop"), "in force on 2 replicas, for the pods of shop")
    counted = {"policy_namespace": "shop", "rule": "mock"}
    assert rig.replicas[0].metric("netsteward_dns_team_rule_queries_total", **counted) == 1


def test_a_bad_edit_keeps_the_last_good_rules_also_for_a_late_replica_and_harms_no_other(rig):
    (one, first), (two, second) = rig.team("one.example"), rig.team("two.example")
    rig.cluster.apply(team_policy(one, answer("A 192.0.2.7", names="a.one.example")))
    rig.says(one)
    rig.cluster.apply(team_policy(one, answer(names=[f"n{each}" for each in range(1001)])))
    assert rig.says(one, type="Stalled").endswith(
        "the limit is 1,000; generation 1, the last good one, is kept"
    )
    stored = rig.cluster.apply(team_policy(two, answer("A 192.0.2.8", domains="example")))
    rig.says(two)
    with rig.replica() as late:
        asked = [*rig.replicas, late]
        assert rig.gets("a.one.example", first, "127.0.0.1", asked=asked) == ["192.0.2.7"] * 2
        assert rig.gets("b.one.example", first, second, asked=asked) == [OUTSIDE, "192.0.2.8"]
        assert rig.gets("two.example", first, second, asked=asked) == ["192.0.2.8"] * 2
        late.terminate()
    assert [each["reason"] for each in rig.cluster.events(stored)] == ["Created"]
    rig.cluster.delete(KIND, "own", two)
    eventually_equal(lambda: rig.gets("two.example", first, second), [OUTSIDE] * 2)
    with pytest.raises(Refused, match="exactly one of pass, rewrite, answer, zone;"):
        rig.cluster.create(team_policy(two, rule("dns64", names="a")), fieldValidation="Ignore")


def test_status_follows_what_keeps_a_rule_from_applying(rig):
    space, pod = rig.team("three.example")
    rig.cluster.apply(team_policy(space, answer("A 192.0.2.7", names="a.three.example")))
    rig.says(space)
    rig.cluster.apply(policy("site", answer(rcode="REFUSED", domains="three.example")))
    assert "site/r0 comes first" in rig.says(space, type="Stalled", reason="RuleCannotApply")
    assert rig.gets("a.three.example", pod) == ["REFUSED"]
    rig.cluster.delete("ClusterDNSPolicy", "site")
    rig.says(space)
    rig.give(space, "*.three.example")
    assert "'*.three.example' is not" in rig.says(space, status="False", reason="InvalidDomains")
    assert rig.gets("a.three.example", pod, "127.0.0.1") == ["192.0.2.7", OUTSIDE]


def test_a_replica_that_may_not_read_them_is_not_ready_and_one_without_pods_is_named(rig):
    space, pod = rig.team()
    rig.cluster.apply(team_policy(space, answer("A 192.0.2.7", names="four.example")))
    rig.says(space)
    with contextlib.ExitStack() as stack:
        stack.push(late := rig.replica().without(DNS_POLICY.plural).start(wait=False))
        eventually(lambda: "started" in late.log)
        eventually(lambda: "on dnspolicies" in late.http("/readyz?verbose").text)
        assert not late.is_ready() and rig.gets("four.example", pod, asked=[late]) == ["SERVFAIL"]
        late.without("pods")
        rig.says(space, status="False", reason="PodsUnknown")
        late.terminate()


def test_explain_with_a_teams_rights_says_what_it_cannot_see(rig):
    (space, _), (other, _) = rig.team("five.example"), rig.team()
    address = rig.cluster.create(service(space, "web"))["spec"]["clusterIP"]
    rig.cluster.create(service(other, "db"))
    rig.cluster.apply(team_policy(space, answer(rcode="NXDOMAIN", names="ads.example")))
    rig.says(space)
    member = rig.member_of(space)

    def explain(name, *flags):
        return report("explain", "dns", name, *flags)

    found = explain("web", member, f"--pod={space}/a")
    assert found["answer"]["records"][0]["value"] == address
    assert "clusterdnspolicies" in str(found["notes"])
    assert explain("ads.example", member, "-n", space)["answer"]["rules"] == [f"{space}/own/r0"]
    assert explain(f"db.{other}", member, "-n", space)["answer"]["result"] == "UNKNOWN"
    assert (
        explain(f"gone.{space}.svc.cluster.local.", member, "-n", space)["answer"]["result"]
        == "NXDOMAIN"
    )
    assert "--namespace" in tool("explain", "dns", "web", member, code=1).stderr
    assert explain(f"db.{other}", *rig.admin, "-n", space)["answer"]["result"] == "NOERROR"
    found = explain("ads.example", *rig.admin)
    assert found["answer"]["rules"] == [] and f"{space}/own/r0 depends on who" in str(
        found["notes"]
    )


def test_check_diff_shows_for_whom_names_change_and_which_rule_could_not_apply(rig):
    def check(*documents, flags=("--diff", "-"), code=0):
        found = report("check", *rig.admin, *flags, stdin=yaml.safe_dump_all(documents), code=code)
        rows = [(it["name"], it["clients"], it["after"]) for it in found["dnsDiff"]["changes"]]
        return rows, [each["message"] for each in found["findings"]]

    space, _ = rig.team("six.example")
    own = team_policy(space, answer(rcode="REFUSED", names=["a.six.example", "b.example"]))
    whom = {"a.six.example.": "everyone", "b.example.": f"clients in namespace {space}"}
    assert check(own) == ([(*each, "REFUSED") for each in whom.items()], [])
    rig.cluster.apply(own)
    rig.says(space)
    assert [row[:2] for row in check(flags=[f"--delete=dnspolicy/{space}/own"])[0]] == [
        *whom.items()
    ]
    _, (finding,) = check(policy("new", rule("pass", names=["a.six.example", "b.example"])))
    assert "new/r0 comes first" in finding
    dead = team_policy(space, answer(names="b.example", namespaces="default"))
    assert "cannot apply" in check(dead, code=1)[1][0]
