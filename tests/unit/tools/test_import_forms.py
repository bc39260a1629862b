"""What `dns import` makes of several files, and of forms that CoreDNS 1.8.4 cannot run."""

import json
import os
import random
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from api.dnsconfig import parse_config
from netsteward.process.roles import RUN
from netsteward.tools.dns.compare.probes import probes
from netsteward.tools.dns.corefile.sources import Sources
from tests.support import corefiles
from tests.support.config_maps import config_map
from tests.support.dns_policy import answer, in_force, policy
from tests.support.dns_server import explainer
from tests.support.dns_tls import Certificate
from tests.support.tools import report, tool

KUBEADM = Path(__file__).with_name("kubeadm.Corefile").read_text()
EXTENSIBLE = KUBEADM.replace(
    "loop", "import custom/*.override\nhosts /etc/coredns/more {\nfallthrough\n}"
)
MAIN = config_map(
    "kube-system",
    "coredns",
    {"Corefile": f"{EXTENSIBLE}import /etc/coredns/custom/*.server\n", "more": "192.0.2.7 nas\n"},
)
CUSTOM = config_map(
    "kube-system",
    "coredns-custom",
    {
        "a.override": "rewrite name api.example kubernetes.default.svc.cluster.local\n",
        "b.server": "corp.example {\n  cache 30\n  forward . 192.0.2.53\n  whoami\n}\n",
    },
)


def imported(text):
    return report("dns", "import", "-", stdin=text)


def edited(old, new):
    assert old in KUBEADM
    found = imported(KUBEADM.replace(old, new, 1))
    assert found["notCarriedOver"] == []
    return found


def rules_of(found):
    rules = (rule for each in found["objects"] for rule in each["spec"]["rules"])
    return [{key: value for key, value in rule.items() if key != "name"} for rule in rules]


def notes_of(found):
    return "\n".join(each["reason"] for each in found["notes"])


def test_a_list_several_manifests_and_plain_files_are_the_same_input(tmp_path):
    cache = config_map("kube-system", "node-local-dns", {"Corefile": ". {\nwhoami\n}"})
    items = [cache, CUSTOM, config_map("kube-system", "empty", {}), MAIN]
    found = imported(yaml.safe_dump({"apiVersion": "v1", "kind": "List", "items": items}))
    assert found["configMap"]["data"] == {
        "hosts": "192.0.2.7 nas\n",
        "stubDomains": '{\n  "corp.example": ["192.0.2.53"]\n}\n',
    }
    assert [rule["match"] for rule in rules_of(found)] == [{"names": ["api.example"]}]
    assert [(it["file"], it["line"]) for it in found["notCarriedOver"]] == [("b.server", 4)]
    manifests = {"custom.json": json.dumps(CUSTOM), "main.yaml": yaml.safe_dump(MAIN)}
    for texts in manifests, CUSTOM["data"] | MAIN["data"]:
        for name, text in texts.items():
            (tmp_path / name).write_text(text)
        assert report("dns", "import", *(tmp_path / name for name in texts)) == found


def test_coredns_custom_alone_leaves_the_roots_settings_as_they_are():
    found = imported(yaml.safe_dump(CUSTOM))
    assert found["flags"] == ["--dns-cache-max-ttl=30"]
    assert "corp.example" in found["configMap"]["data"]["stubDomains"]
    assert len(rules_of(found)) == 1


def test_a_file_that_nothing_reads_is_noted_and_a_broken_one_is_named():
    plain = config_map("kube-system", "coredns", {"Corefile": KUBEADM})
    notes = imported(yaml.safe_dump_all([plain, CUSTOM]))["notes"]
    assert [each["file"] for each in notes] == ["a.override", "b.server"]
    broken = config_map("kube-system", "coredns-custom", {"b.server": "\na {"})
    shown = tool("dns", "import", "-", stdin=yaml.safe_dump_all([MAIN, broken]), code=1).output
    assert shown == "Error: <stdin>: b.server:2: this block is never closed\n"


def test_strict_fails_on_a_loss_but_not_on_a_note():
    tool("dns", "import", "-", "--strict", stdin=KUBEADM.replace("loop", "whoami"), code=1)
    tool("dns", "import", "-", "--strict", stdin=KUBEADM.replace("loop", "import a/*.b"))


def test_all_that_is_printed_applies_as_it_is(tmp_path):
    more = [f"rewrite name regex ^a{n}[a-z]{{1,40}}[.]$ b{n}.example" for n in range(200)]
    text = KUBEADM.replace("prometheus :9153", "\n".join(["prometheus 127.0.0.1:9153", *more]))
    found = imported(text)
    assert len(rules_of(found)) == 200 and len(found["objects"]) > 1
    tool("manifests", "--kube-dns", "--", *found["flags"])
    (tmp_path / "dns.yaml").write_text(tool("dns", "import", "-", stdin=text).stdout)
    tool("check", tmp_path / "dns.yaml")


@pytest.mark.parametrize(
    ("old", "new", "flags"),
    [
        ("/etc/resolv.conf", "::1 /etc/resolv.conf", "--dns-upstreams=::1,/etc/resolv.conf"),
        ("/etc/resolv.conf", "fe80::53%eth0", "--dns-upstreams=fe80::53%eth0"),
        (
            "/etc/resolv.conf",
            "tls://192.0.2.1%dns.example",
            "--dns-upstreams=192.0.2.1:853 --dns-upstream-transport=TLS"
            " --dns-upstream-tls-server-name=dns.example",
        ),
        ("max_concurrent 1000", "policy round_robin", "--dns-upstream-order=RoundRobin"),
        (
            "cluster.local in",
            "a.example cluster.local in",
            "--cluster-domain-aliases=cluster.local",
        ),
        ("prometheus :9153", "prometheus", "--metrics-bind-address=:9153"),
        ("loop", "hosts /etc/coredns/NodeHosts {\nfallthrough\n}", "--dns-node-names"),
        ("loop", "k8s_external a {\nfallthrough\n}", "--dns-load-balancer-fallthrough"),
        ("loop", "log . {\nclass denial error\n}", "--dns-log=denials,errors"),
        ("loop", "bufsize 1232", "--dns-udp-size=1232"),
        (".:53", "hostname.bind {\nchaos\n}\n.:53", "--dns-identify"),
        ("disable success cluster.local", "prefetch 10", "--dns-cache-prefetch"),
        ("disable success cluster.local", "success 100 60 5", "--dns-cache-min-ttl=5"),
        ("denial cluster.local", "denial", "--dns-cache-max-denial-ttl=0"),
        ("max_concurrent 1000", "except in-addr.arpa", "--dns-reverse-cidrs=0.0.0.0/0"),
    ],
)
def test_a_directive_becomes_flags(old, new, flags):
    assert set(flags.split()) <= set(edited(old, new)["flags"])


def test_autopath_and_verified_pods():
    text = KUBEADM.replace("insecure", "verified").replace("loop", "autopath @kubernetes")
    assert {"--dns-autopath", "--dns-pods=verified"} <= set(imported(text)["flags"])


@pytest.mark.parametrize(
    ("old", "new", "note"),
    [
        ("loop", "forward corp.example ::1", "no query reaches it"),
        ("loop", "hosts {\nfallthrough\n}", "/etc/hosts is left out"),
        ("loop", "hosts my.hosts {\nfallthrough\n}", "CoreDNS finds no my.hosts"),
        ("loop", "hosts {\n::1 a\n}", "CoreDNS fails every other name"),
        ("loop", "autopath @kubernetes", "without `pods verified`"),
        ("loop", "rewrite stop type AAAA A", "gets an empty answer"),
        ("loop", "template IN A (.*).a {\nrcode NXDOMAIN\n}", "no query reaches it"),
        ("loop", 'template IN A a {\nauthority "a. 60 IN NS ns."\n}', "refers to no other server"),
        (".:53", "a {\ncache {\nservfail 0\n}\n}\n.:53", "failures are always kept"),
        (".:53", "*.corp.example {\nforward . ::1\n}\n.:53", "not a plain name"),
        (".:53", ".:8053", "does not listen on 8053"),
        (".:53", "a {\nforward . ::1\n}\n.:53", "it has no cache"),
    ],
)
def test_a_change_in_behaviour_is_noted(old, new, note):
    found = edited(old, new)
    assert note in notes_of(found)
    assert "corp.example" not in found["configMap"]["data"].get("stubDomains", "")


def test_no_cache_in_any_block_turns_ours_off():
    assert "--dns-cache-size=0" in imported(". {\nkubernetes cluster.local\n}")["flags"]


def test_a_host_within_another_blocks_zone_stays_dead():
    text = KUBEADM.replace("loop", "hosts {\n192.0.2.7 a.corp\nno_reverse\nfallthrough\n}")
    found = imported(text + "corp {\ncache 30\nforward . ::1\n}")
    assert "hosts" not in found["configMap"]["data"] and found["objects"] == []
    assert "left out for a.corp" in notes_of(found)


def test_k3ss_nodes_are_watched_and_no_name_of_its_file_is_lost():
    data = {
        "Corefile": KUBEADM.replace("loop", "hosts /etc/coredns/NodeHosts {\nfallthrough\n}"),
        "NodeHosts": "192.0.2.1 images\n192.0.2.2 server-0\n",
    }
    found = imported(yaml.safe_dump(config_map("kube-system", "coredns", data)))
    assert found["configMap"]["data"] == {"hosts": data["NodeHosts"]}
    assert "--dns-node-names" in found["flags"] and "server-0" in notes_of(found)


@pytest.mark.parametrize(
    ("to", "reason"),
    [
        ("{1}.{label/team}.svc", "a new name can take a group such as {1}, but not {label/team};"),
        ("{1}/x.svc", "a policy cannot hold it: rewrite.to: '{1}/x.svc' does not match"),
    ],
)
def test_a_rule_that_cannot_be_made_is_explained_in_words(to, reason):
    found = imported(KUBEADM.replace("loop", f"rewrite name regex (.+)-dev {to}"))
    assert [it["reason"][: len(reason)] for it in found["notCarriedOver"]] == [reason]


def test_several_forwards_are_tried_in_their_order():
    first = "forward corp ::1 {\nexcept www.corp\n}\nforward lab.corp ::2\nforward . "
    found = edited("forward . ", first)
    assert rules_of(found) == [
        {
            "match": {"domains": ["corp"], "exceptDomains": ["www.corp"]},
            "forward": {"servers": ["::1"], "exceptStubDomains": True},
        }
    ]


def test_only_a_zone_may_use_the_nodes_resolvers():
    found = edited("forward . /etc/resolv.conf", "forward lan /etc/resolv.conf\nforward . ::1")
    assert "--dns-upstreams=/etc/resolv.conf" in found["flags"]
    (rule,) = rules_of(found)
    assert "lan" in rule["match"]["exceptDomains"] and rule["forward"]["servers"] == ["::1"]


def test_a_zone_that_is_not_cached_keeps_its_servers():
    found = edited("success cluster.local", "success corp")
    assert rules_of(found) == [
        {"match": {"domains": ["corp"]}, "forward": {"maxTTL": 0, "maxDenialTTL": 30}}
    ]


def test_a_wildcard_host_takes_one_label_and_no_listed_name():
    found = edited("loop", "hosts {\n192.0.2.1 *.apps\n192.0.2.2 a.apps\nttl 9\nfallthrough\n}")
    assert found["configMap"]["data"] == {"hosts": "192.0.2.2 a.apps\n", "hostsTTL": "9"}
    listed, wildcard = rules_of(found)
    assert listed == {"match": {"names": ["a.apps"]}, "pass": {}}
    assert wildcard["match"]["regex"] == r"^[^.]+\.apps\.$"


@pytest.mark.parametrize(
    ("directive", "name"),
    [
        ("rewrite name old.example new.example", "old.example"),
        ("rewrite name suffix .svc .svc.cluster.local", "web.shop.svc"),
        (r"rewrite name regex (.*)\.old\.example {1}.shop.svc.cluster.local", "web.old.example"),
        ("template IN A a {\nmatch ^ip-(?P<a>[0-9-]+)[.]a[.]$\n}", "ip-192-0-2-1.a"),
        ("template ANY ANY a {\nmatch ^([^.]+\\.){4,}a\\.$\n}", "a.b.c.d.a"),
        ("hosts {\n192.0.2.7 nas\n}", "7.2.0.192.in-addr.arpa"),
        ("k8s_external lb", "web.shop.lb"),
        ("forward consul ::1", "netsteward-probe.consul"),
        ("etcd skydns.local", "skydns.local"),
        ("file /zones/db a", "mail.a."),
    ],
)
def test_compare_asks_a_name_that_the_directive_decides(directive, name):
    sources = Sources(f". {{\n{directive}\n}}", {"db": "mail 60 IN MX 1 b."})
    assert name in dict(probes(sources, ["web.shop.svc.cluster.local"]))


def test_a_template_without_fallthrough_fails_what_it_does_not_match():
    found = edited("loop", "template IN A a {\nmatch ^www\nrcode NXDOMAIN\n}")
    assert [rule["answer"]["rcode"] for rule in rules_of(found)] == ["NXDOMAIN", "SERVFAIL"]


def test_long_regexes_are_split_as_the_manager_counts_them_or_refused():
    def corefile(rules):
        lines = (
            f"rewrite name regex ^{n}{'.'.join(['a' * 50] * 4)}$ b.example" for n in range(rules)
        )
        return KUBEADM.replace("loop", "\n".join(lines).replace("a.a", "a-a"))

    assert len(imported(corefile(60))["objects"]) > 1
    assert "and the limit is" in tool("dns", "import", "-", stdin=corefile(120), code=1).stderr


_GENERATED = corefiles.Generator(random.Random(1), "shop", "/f", 53, ["::2", "::3"], "::4")
_TEXTS = [corefiles.text_of(_GENERATED.blocks()).replace("{cluster}", "") for _ in range(4)]
_ODD = (
    "",
    '""',
    "\n",
    ".",
    "..",
    "(",
    "*",
    "{0}",
    "{$A}",
    "10.0.0.0/7",
    "a/b",
    "é",
    "-1",
    "²",
    "ttl",
)
_WORDS = sorted({*" ".join(_TEXTS).split(), *_ODD} - {"{", "}"})


def test_a_directive_that_takes_every_name_from_everyone_is_a_loss():
    text = ".:53 {\nacl {\nblock\n}\nkubernetes cluster.local\n}"
    shown = tool("dns", "import", "-", stdin=text, code=None)
    assert "would take the cluster's own names from every client" in shown.output
    assert "ClusterDNSPolicy" not in shown.stdout


def test_an_acl_that_admits_only_ipv6_clients_is_taken_for_that_of_an_ipv6_cluster():
    text = ".:53 {\nacl {\nallow net 2001:db8::/64\nblock\n}\nkubernetes cluster.local\n}"
    shown = tool("dns", "import", "-", stdin=text, code=None)
    assert "exceptSources" in shown.stdout
    tool("check", "-", stdin=shown.stdout)


@settings(max_examples=int(os.environ.get("NETSTEWARD_COREFILES", "25")))
@given(st.sampled_from(_TEXTS), st.randoms(use_true_random=False))
def test_a_damaged_corefile_gives_valid_objects_and_probes_or_an_error(text, chance):
    words = text.replace("\n", " \n ").split(" ")
    places = [index for index, word in enumerate(words) if word not in ("", "{", "}", "\n")]
    for index in chance.sample(places, len(places) // 10):
        words[index] = chance.choice(_ODD if chance.random() < 0.5 else _WORDS)
    text = " ".join(words)
    if (shown := tool("dns", "import", "-", stdin=text, code=None)).exit_code == 0:
        tool("check", "-", stdin=shown.stdout)
        RUN.parse(imported(text)["flags"])
        list(probes(Sources(text), []))


@pytest.mark.parametrize(
    "forward",
    [
        "forward . tls://192.0.2.1 {\ntls /etc/coredns/ca.pem\n}",
        "forward lan /etc/resolv.conf\nforward . 192.0.2.1",
        "forward example tls://192.0.2.1\nforward . 192.0.2.2",
    ],
)
def test_a_stub_domain_that_is_added_later_wins_over_an_imported_rule(tmp_path, forward):
    corefile = f". {{\nkubernetes cluster.local\ncache 30\n{forward}\n}}"
    data = {"Corefile": corefile, "ca.pem": Certificate(tmp_path).pem}
    found = imported(yaml.safe_dump(config_map("kube-system", "coredns", data)))
    later = parse_config(
        {"stubDomains": json.dumps({"corp.example": ["192.0.2.53"]})}, "cluster.local"
    )
    replica = explainer([], later)
    replica.pipeline.enforce(in_force(*found["objects"]))
    asked = [
        replica.explain(name).forwarded.servers[0][0] for name in ("a.corp.example", "a.example")
    ]
    assert (asked, found["notCarriedOver"]) == (["192.0.2.53", "192.0.2.1"], [])


def test_tls_servers_keep_their_own_names():
    found = edited("/etc/resolv.conf", "tls://192.0.2.1%one.example tls://[::2%two.example]:8853")
    assert "--dns-upstream-tls-server-name=one.example" in found["flags"]
    assert "--dns-upstreams=192.0.2.1:853" in found["flags"]
    (rule,) = rules_of(found)
    assert rule["forward"]["servers"] == ["192.0.2.1:853#one.example", "[::2]:8853#two.example"]


def test_a_rule_for_the_default_upstreams_hides_no_later_policy():
    found = edited("/etc/resolv.conf", "tls://192.0.2.1%one.example tls://192.0.2.2%two.example")
    later = policy("site", answer("A 192.0.2.7", names=["shop.example"]))
    explain = explainer().under(in_force(*found["objects"], later)).explain
    assert [record.value for record in explain("shop.example").records] == ["192.0.2.7"]
    assert len(explain("other.example").forwarded.servers) == 2


@pytest.mark.parametrize(
    ("seconds", "bounds"),
    [
        ("5-20", {"min": 5, "max": 20}),
        ("-20", {"max": 20}),
        ("5-", {"min": 5}),
        ("0", {"min": 0, "max": 0}),
    ],
)
def test_a_range_of_ttls(seconds, bounds):
    found = edited("loop", f"rewrite ttl a.example {seconds}")
    assert rules_of(found) == [{"match": {"names": ["a.example"]}, "ttl": bounds}]


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("rewrite ttl a.example 20-5", "min must not be above max"),
        ("rewrite ttl a.example -", "give min, max or both"),
        ("rewrite ttl a.example 5s", "neither a number"),
        ("rewrite ttl regex .* 5\nrewrite name a.example b.example", "is now rewritten too"),
        ("rewrite continue ttl a.example 5\nrewrite ttl suffix example 9", "this TTL stands"),
    ],
)
def test_a_ttl_that_a_policy_cannot_keep_is_a_loss(lines, cause):
    (loss,) = imported(KUBEADM.replace("loop", lines))["notCarriedOver"]
    assert cause in loss["reason"]


def test_a_rewrite_to_the_clients_namespace():
    new = "{1}.{kubernetes/client-namespace}.svc.cluster.local"
    found = edited("loop", rf"rewrite name regex (.+)\.dev\.example {new}")
    assert rules_of(found)[0]["rewrite"]["to"] == "{1}.{namespace}.svc.cluster.local"
    assert "CoreDNS does not fill the namespace in" in notes_of(found)
