"""ClusterDNSPolicies, from the API server into two running replicas and back into status."""

import contextlib
import json
import threading
from types import SimpleNamespace

import dns.message
import dns.query
import pytest
import requests
import yaml

from api.dnspolicy.spec import CLUSTER_DNS_POLICY, CLUSTER_DNS_POLICY_CRD
from api.schema.validate import admit
from netsteward.demo.process import free_port
from tests.support import released
from tests.support.cluster import Refused
from tests.support.contract import conditions
from tests.support.dns import ask, result, service
from tests.support.dns_policy import answer, policy, rewrite, rule
from tests.support.dns_upstream import Upstream, answering, reply_to
from tests.support.pods import add_pod
from tests.support.replica import Replica
from tests.support.tools import report, tool
from tests.support.waiting import eventually, eventually_equal

KIND = CLUSTER_DNS_POLICY.name


def ask_from(source, replica, name):
    query = dns.message.make_query(name, "A")
    return result(dns.query.udp(query, "127.0.0.1", 20, replica.dns_port, source=source))


def watches_pods(replica):
    watches = (each.labels.get("watch", "") for each in replica.samples() if "objects" in each.name)
    return any(each.startswith("pods[status.phase") for each in watches)


@pytest.fixture(scope="module")
def rig(cluster):
    namespace = cluster.new_namespace()
    address = cluster.create(service(namespace, "web"))["spec"]["clusterIP"]
    web = f"web.{namespace}.svc.cluster.local"
    with Upstream(answering("600 A 192.0.2.1")) as upstream, contextlib.ExitStack() as stack:
        flags = f"--dns-upstreams={upstream}", "--dns-log=errors", "--log-format=json"

        def replica(*more):
            return Replica(cluster, "dns", *flags, *more, namespace=namespace)

        debug = f"127.0.0.1:{free_port()}"
        replicas = [
            stack.enter_context(replica(f"--debug-bind-address={each}")) for each in (debug, 0)
        ]

        def on_the_roll():
            lease = cluster.get("Lease", "netsteward-replicas", namespace)
            return lease and len(lease["metadata"].get("annotations", ()))

        eventually_equal(on_the_roll, 2)  # outside a cluster, nothing else tells of a replica

        def everywhere(name):
            first, second = (result(ask(each.dns_port, name)) for each in replicas)
            assert first == second
            return first

        def enforce(*rules, name="site", **options):
            cluster.apply(policy(name, *rules, **options))
            return cluster.wait_for(KIND, name)

        yield SimpleNamespace(**locals())


@pytest.fixture(autouse=True)
def _no_policy_is_left(cluster, rig):
    yield
    cluster.request("DELETE", cluster.path(KIND))


def test_ready_means_in_force_on_every_replica_and_no_answer_outlives_its_rule(rig):
    name, outside = "shop.apps.example", ["NOERROR", "192.0.2.1"]
    assert rig.everywhere(name) == outside
    seen, done = [], threading.Event()

    def keep_asking():
        while not done.wait(0.002):
            seen.append(result(ask(rig.replicas[0].dns_port, name))[0])

    asker = threading.Thread(target=keep_asking)
    asker.start()
    try:
        stored = rig.enforce(rewrite(rig.web, names="*.apps.example"))
        assert conditions(stored)["Ready"]["message"] == "in force on 2 replicas"
        assert rig.everywhere(name) == rig.everywhere(name) == ["NOERROR", rig.address]
        with Upstream(answering("600 A 192.0.2.2")) as corp:
            rig.enforce(rule("forward", {"servers": [str(corp)], "transport": "TCP"}, domains="."))
            assert rig.everywhere(name) == ["NOERROR", "192.0.2.2"]
            assert rig.everywhere(rig.web) == ["NOERROR", rig.address]
            assert {each.tcp for each in corp.asked(name)} == {True}
            rig.enforce(answer("A 192.0.2.3", names=name), name="first", priority=1)
            assert rig.everywhere(name) == ["NOERROR", "192.0.2.3"]
            rig.cluster.request("DELETE", rig.cluster.path(KIND))
            eventually_equal(lambda: rig.everywhere(name), outside)
    finally:
        done.set()
        asker.join()
    assert set(seen) == {"NOERROR"}


def test_a_rule_is_counted_and_its_errors_are_logged(rig):
    replica = rig.replicas[0]
    rig.enforce(answer(rcode="REFUSED", names="no.example"), name="counted")
    for name in ("no.example",) * 3 + ("yes.example",):
        ask(replica.dns_port, name)
    assert replica.metric("netsteward_dns_rule_queries_total", policy="counted", rule="r0") == 3
    logged = [json.loads(line) for line in replica.log.splitlines() if '"query"' in line]
    assert [(it["client"], it["name"], it["rule"]) for it in logged] == [
        ("127.0.0.1", "no.example.", "counted/r0")
    ] * 3


def test_the_last_good_version_stays_also_for_a_replica_that_starts_meanwhile(rig):
    good = ["NOERROR", "192.0.2.7"]
    rig.enforce(answer("A 192.0.2.7", names="printer.example"))
    rig.cluster.apply(policy("site", answer("A 192.0.2", names="printer.example")))
    stalled = conditions(rig.cluster.wait_for(KIND, "site", type="Stalled"))["Stalled"]["message"]
    assert stalled.startswith("spec.rules[0].answer.records[0]: '192.0.2' is not a valid A record")
    assert stalled.endswith("(rule r0); generation 1, the last good one, is kept")
    assert rig.everywhere("printer.example") == good
    with rig.replica() as late:
        assert result(ask(late.dns_port, "printer.example")) == good
        late.terminate()


def test_a_rule_meant_for_mdns_is_held_back_and_each_change_leaves_one_event(rig):
    def events():
        found = rig.cluster.events(first)
        return sorted((each["reason"], each["message"]) for each in found)

    printer = answer("A 192.0.2.7", names="printer.example")
    first = rig.enforce(printer)
    rig.cluster.apply(policy("site", printer, answer(rcode="NXDOMAIN", domains="local")))
    stalled = conditions(rig.cluster.wait_for(KIND, "site", type="Stalled"))["Stalled"]["message"]
    assert stalled == (
        "spec.rules[1].match: rule r1 would take the cluster's own names from every client: "
        'add exceptDomains: ["cluster.local"]; generation 1, the last good one, is kept'
    )
    assert rig.everywhere(rig.web) == ["NOERROR", rig.address]
    assert rig.everywhere("printer.example") == ["NOERROR", "192.0.2.7"]
    rig.enforce(answer(rcode="NXDOMAIN", domains="local", exceptDomains="cluster.local"))
    assert rig.everywhere(rig.web) == ["NOERROR", rig.address]
    assert rig.everywhere("printer.local") == ["NXDOMAIN"]
    rig.cluster.delete(KIND, "site")
    eventually_equal(lambda: rig.everywhere("printer.local"), ["NOERROR", "192.0.2.1"])
    changed = (
        "generation 3: changed rule r0 (names: removed printer.example; domains: added local; "
        "exceptDomains: added cluster.local; answer A 192.0.2.7 becomes answer NXDOMAIN)"
    )
    created = (
        "generation 1: mode Enforce, priority 100; "
        "added rule r0 (names printer.example: answer A 192.0.2.7)"
    )
    deleted = "removed rule r0 (domains local; exceptDomains cluster.local: answer NXDOMAIN)"
    told = [("Changed", changed), ("Created", created), ("Deleted", deleted)]
    eventually_equal(events, [*told, ("TakesClusterNames", stalled)])


def test_ranges_that_hold_every_pod_count_as_every_client(rig):
    space = rig.cluster.new_namespace()
    add_pod(rig.cluster, space, "a", "127.0.3.1")
    rig.cluster.apply(policy("site", answer(domains=".", exceptSources="198.51.100.0/24")))
    rig.cluster.wait_for(KIND, "site", type="Stalled", reason="TakesClusterNames")
    assert rig.everywhere(rig.web) == ["NOERROR", rig.address]
    rig.enforce(answer(rcode="REFUSED", domains=".", exceptSources="127.0.3.0/24"))
    assert rig.everywhere(rig.web) == ["REFUSED"]
    assert ask_from("127.0.3.1", rig.replicas[0], rig.web) == ["NOERROR", rig.address]


def test_audit_is_counted_and_shown_and_an_older_replica_keeps_it_from_being_ready(rig):
    replica, connection = rig.replicas[0], f"--kubeconfig={rig.cluster.plane.kubeconfig}"
    stored = rig.enforce(answer(rcode="NXDOMAIN", domains="ads.example"), mode="Audit")
    assert conditions(stored)["Ready"]["reason"] == "Auditing"
    for _ in range(3):
        assert rig.everywhere("x.ads.example") == ["NOERROR", "192.0.2.1"]
    assert replica.metric("netsteward_dns_rule_audited_queries_total", policy="site") == 3
    assert replica.metric("netsteward_dns_rule_queries_total") == 0
    would = "site/r0 would answer NXDOMAIN"
    where = connection, f"--manager-namespace={rig.namespace}", f"--replica={rig.debug}"
    found = report("explain", "dns", "x.ads.example", "--live", *where)
    assert (found["answer"]["result"], found["answer"]["audit"]) == ("FORWARDED", [would])
    assert found["live"][0]["rules"] == [would]
    with requests.Session() as session:
        session.trust_env = False
        frames = session.get(f"http://{rig.debug}/dns/tap", stream=True, timeout=20).iter_lines()
        eventually(lambda: rig.everywhere("x.ads.example") and would.encode() in next(frames))
    with released.running(rig.replica()) as old:
        rig.cluster.wait_for(KIND, "site", status="False", reason="NotAudited")
        old.terminate()


def test_check_diff_shows_which_known_names_change_and_for_whom(rig):
    where = f"--kubeconfig={rig.cluster.plane.kubeconfig}", f"--manager-namespace={rig.namespace}"

    def check(*documents, flags=("--diff", "-"), run=report, code=0):
        return run("check", *where, *flags, stdin=yaml.safe_dump_all(documents), code=code)

    def changes(found):
        return [tuple(each.values()) for each in found["dnsDiff"]["changes"]]

    usual, both = "forwarded to the default upstreams", ["A", "AAAA"]
    keep = rule("pass", domains="cluster.local")
    rig.enforce(keep, name="first", priority=1)
    rig.enforce(answer(rcode="NXDOMAIN", names=["a.example", "b.example"]))
    edited = policy("site", answer(rcode="NXDOMAIN", names=["b.example", "c.example"]))
    assert changes(check(edited)) == [
        ("a.example.", both, "everyone", "NXDOMAIN", usual, False),
        ("c.example.", both, "everyone", usual, "NXDOMAIN", False),
    ]
    closed = answer(
        rcode="REFUSED", names=rig.web, namespaces="sandbox", exceptSources="10.0.0.0/8"
    )
    whom = "clients in namespace sandbox and outside 10.0.0.0/8"
    found = changes(check(policy("new", closed, priority=0, mode="Audit")))
    assert found[0] == (f"{rig.web}.", ["A"], whom, f"A {rig.address}", "REFUSED", True)
    shown = check(flags=["--delete=cdp/site"], run=tool).stdout
    assert "b.example.  A,AAAA  everyone  NXDOMAIN" in shown and "2 known names would" in shown

    local = policy("new", answer(rcode="NXDOMAIN", domains="local"))
    assert check(local)["findings"] == []  # the policy `first` keeps the cluster's names
    (finding,) = check(local, flags=["-", "--delete=cdp/first"], code=1)["findings"]
    assert 'add exceptDomains: ["cluster.local"]' in finding["message"]


def test_a_rule_with_aliases_is_previewed_enforced_and_explained(rig, monkeypatch):
    chain = "60 CNAME x.ads.example.", "x.ads.example. 60 A 192.0.2.1"
    monkeypatch.setattr(rig.upstream, "behaviour", lambda query: reply_to(query, *chain))
    where = f"--kubeconfig={rig.cluster.plane.kubeconfig}", f"--manager-namespace={rig.namespace}"
    ads = answer(rcode="NXDOMAIN", domains="ads.example", aliases=True)
    shown = tool("check", *where, "--diff", "-", stdin=yaml.safe_dump(policy("site", ads))).stdout
    assert "Not shown: names whose CNAMEs lead to site/r0" in shown
    assert rig.everywhere("cloaked.example")[0] == "NOERROR"
    rig.enforce(ads)
    assert rig.everywhere("cloaked.example") == ["NXDOMAIN", "x.ads.example."]
    explain = "explain", "dns", "cloaked.example.", *where
    assert any("CNAMEs may lead to a name of site/r0" in it for it in report(*explain)["notes"])
    (live,) = report(*explain, "--live", f"--replica={rig.debug}")["live"]
    assert "site/r0" in str(live) and "NXDOMAIN" in str(live)


def test_pods_are_watched_only_while_a_rule_names_a_namespace(rig):
    cluster, replica = rig.cluster, rig.replicas[0]
    sandbox = cluster.new_namespace()
    add_pod(cluster, sandbox, "a", "127.0.1.1")
    add_pod(cluster, rig.namespace, "b", "127.0.1.2")
    assert not watches_pods(replica)
    stored = rig.enforce(answer(rcode="REFUSED", domains="example.org", namespaces=sandbox))
    for _ in range(2):
        codes = [ask_from(f"127.0.1.{each}", replica, "example.org")[0] for each in (1, 2, 3)]
        assert codes == ["REFUSED", "NOERROR", "NOERROR"]
    cluster.patch("Pod", "a", {"status": {"phase": "Succeeded"}}, sandbox, "status")
    add_pod(cluster, sandbox, "c", "127.0.1.3")
    eventually(lambda: ask_from("127.0.1.3", replica, "example.org") == ["REFUSED"])
    assert ask_from("127.0.1.1", replica, "example.org")[0] == "NOERROR"

    labels = {"k8s-app": "node-local-dns"}
    pods = {"metadata": {"labels": labels}, "spec": {"containers": [{"name": "a", "image": "a"}]}}
    metadata = {"name": "cache", "namespace": "kube-system", "labels": labels}
    spec = {"selector": {"matchLabels": labels}, "template": pods}
    cluster.create(
        {"apiVersion": "apps/v1", "kind": "DaemonSet", "metadata": metadata, "spec": spec}
    )
    cluster.wait_for(KIND, "site", status="False", reason="ClientsHidden")
    eventually(
        lambda: [each for each in cluster.events(stored) if each["reason"] == "ClientsHidden"]
    )
    cluster.delete("DaemonSet", "cache", "kube-system")
    cluster.wait_for(KIND, "site")

    assert watches_pods(replica)
    rig.enforce()
    eventually(lambda: not watches_pods(replica))


def test_explain_names_the_rule_that_decides_for_a_pod_and_asks_the_replicas(rig):
    def explain(*words, run=report, **options):
        connection = f"--kubeconfig={rig.cluster.plane.kubeconfig}"
        return run(
            "explain", "dns", connection, f"--manager-namespace={rig.namespace}", *words, **options
        )

    space = rig.cluster.new_namespace()
    add_pod(rig.cluster, space, "a", "127.0.2.1")
    own = {"searches": ["corp.example"], "options": [{"name": "ndots", "value": "1"}]}
    add_pod(rig.cluster, space, "b", "127.0.2.2", dnsConfig=own)
    rig.enforce(rewrite("git.corp.example", names="git.example", namespaces=space))

    found = explain("git.example")
    assert found["answer"]["rules"] == []
    assert "the rule site/r0 depends on who asks: give --pod" in found["notes"]
    found = explain("git.example", f"--pod={space}/a", "--live", f"--replica={rig.debug}")
    answer, (live,) = found["answer"], found["live"]
    assert (len(found["tried"]), answer["rules"], answer["result"]) == (4, ["site/r0"], "FORWARDED")
    assert answer["reason"].startswith("rewritten to git.corp.example.")
    assert (live["rules"], live["upstream"]) == (["site/r0"], str(rig.upstream))
    assert live["records"][0].endswith(" IN A 192.0.2.1")
    tried = [each["name"] for each in explain("x.y", f"--pod={space}/b")["tried"]]
    assert (tried[0], tried[-1]) == ("x.y.", "x.y.corp.example.")
    walked = explain(f"web.{rig.namespace}", f"--pod={space}/a", "--dns-autopath")
    assert [each["records"][-1]["value"] for each in walked["tried"]] == [rig.address]

    replicas = f"--replica={rig.debug}", f"--replica=127.0.0.1:{free_port()}"
    shown = explain("git.example", f"--pod={space}/a", "--live", *replicas, run=tool, code=1).stdout
    assert "site/r0" in shown and "192.0.2.1" in shown and "Cannot connect" in shown
    assert "there is no pod" in explain("a", f"--pod={space}/c", run=tool, code=1).stderr


def test_a_replica_that_may_not_read_policies_forwards_nothing_and_is_not_ready(rig):
    with Upstream(answering("600 A 192.0.2.2")) as corp, contextlib.ExitStack() as stack:
        rig.enforce(rule("forward", {"servers": [str(corp)]}, domains="corp.example"))
        late = rig.replica().without(CLUSTER_DNS_POLICY.plural).start(wait=False)
        stack.push(late)
        eventually(lambda: "started" in late.log)
        eventually(lambda: "on clusterdnspolicies" in late.http("/readyz?verbose").text)
        assert not late.is_ready()
        assert result(ask(late.dns_port, "secret.corp.example")) == ["SERVFAIL"]
        eventually_equal(lambda: result(ask(late.dns_port, rig.web)), ["NOERROR", rig.address])
        late.account.grant(late.rbac)
        eventually(late.is_ready)
        assert result(ask(late.dns_port, "secret.corp.example")) == ["NOERROR", "192.0.2.2"]
        assert not rig.upstream.asked("secret.corp.example")
        late.terminate()


def test_a_replica_that_may_not_read_pods_picks_no_upstream_by_them_and_status_says_so(rig):
    private = {"servers": ["127.0.0.1:1"]}
    rig.enforce(rule("forward", private, domains="private.example", namespaces="nowhere"))
    with rig.replica("--dns-pods=verified").without("pods") as blind:
        rig.cluster.wait_for(KIND, "site", status="False", reason="PodsUnknown")
        name = f"127-0-1-9.{rig.namespace}.pod.cluster.local"
        assert result(ask(blind.dns_port, name)) == ["SERVFAIL"]
        assert result(ask(blind.dns_port, "private.example")) == ["SERVFAIL"]
        blind.account.grant(blind.rbac)
        rig.cluster.wait_for(KIND, "site")
        assert result(ask(blind.dns_port, "private.example")) == ["NOERROR", "192.0.2.1"]
        assert result(ask(blind.dns_port, name)) == ["NXDOMAIN"]
        add_pod(rig.cluster, rig.namespace, "real", "127.0.1.9")
        eventually_equal(lambda: result(ask(blind.dns_port, name)), ["NOERROR", "127.0.1.9"])
        assert result(ask(blind.dns_port, "127-0-1-9.default.pod.cluster.local")) == ["NXDOMAIN"]
        blind.terminate()


@pytest.mark.parametrize(
    ("taken", "refusal"),
    [
        (rule("pass"), "would take every name"),
        (rule("pass", regex=".*"), "would take every name"),
        (rule("pass", exceptDomains="a"), "would take every name"),
        (rule("pass", regex=".*", domains="."), None),
        (rule("pass", types="AAAA"), None),
        (rule("pass", regex=r"^(?P<a>.+)\.old\.$"), None),
        (rule("pass", regex="(a"), "valid regex"),
        (rule("pass", regex=r"(a)\1"), "valid regex"),
        (rule("pass", names="*"), "names"),
        (rule("pass", names="a", sources=[]), "at least 1"),
        ({"match": {"names": ["a"]}}, "exactly one of"),
        (rule("pass", names="a") | {"dns64": {}}, "exactly one of"),
        (answer("A 192.0.2.1", rcode="NXDOMAIN", names="a"), "records need"),
        (rule("forward", {"servers": ["192.0.2.1"], "tls": {}}, names="a"), "tls needs"),
        (rule("forward", {"transport": "TLS"}, names="a"), "need servers"),
        (rule("ttl", names="a"), "give min, max or both"),
        (rule("ttl", {"min": 9, "max": 8}, names="a"), "min must not be above max"),
        (answer(types="AAAA", aliases=True), "aliases needs names, domains or a regex"),
    ],
)
def test_admission_and_check_agree(cluster, taken, refusal):
    document = policy("dry", taken)
    faults = admit(CLUSTER_DNS_POLICY_CRD.schema, document)[1]
    assert bool(faults) == bool(refusal)
    with pytest.raises(Refused, match=refusal) if refusal else contextlib.nullcontext():
        cluster.create(document, dryRun="All")


def test_the_largest_policy_is_admitted_and_comes_into_force(rig):
    names = [answer(f"A 10.0.{n // 250}.{n % 250}", names=f"h{n}.example") for n in range(1800)]
    regexes = [rewrite("{1}.example", regex=rf"^(.+)\.r{n}\.old\.$") for n in range(200)]
    rig.enforce(*names, *regexes)
    assert rig.everywhere("h251.r199.old") == ["NOERROR", "10.0.1.1"]


def test_without_the_crd_replicas_serve_as_before_and_take_it_up_when_it_comes(rig):
    crd = "CustomResourceDefinition", CLUSTER_DNS_POLICY.resource
    rig.enforce(printer := answer("A 192.0.2.7", names="printer.example"))
    rig.cluster.delete(*crd)
    rig.cluster.wait_gone(*crd)
    eventually_equal(lambda: rig.everywhere("printer.example"), ["NOERROR", "192.0.2.1"])
    late = Replica(rig.cluster, "dns", *rig.flags, crds=False)
    with late.without(CLUSTER_DNS_POLICY.plural):
        assert result(ask(late.dns_port, rig.web)) == ["NOERROR", rig.address]
        assert "clusterdnspolicies" not in late.http("/readyz?verbose").text
    rig.cluster.install_crds([CLUSTER_DNS_POLICY_CRD.definition()])
    rig.enforce(printer)
    assert rig.everywhere("printer.example") == ["NOERROR", "192.0.2.7"]
