import json
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from api.dnsconfig import DnsConfig, Server, parse_config
from dataplane.dns.limits import Limits
from netsteward.process.roles import RUN
from netsteward.tools.dns.corefile.plugins.upstreams import MAX_CONCURRENT
from tests.support.config_maps import config_map
from tests.support.tools import report, tool

KUBEADM = Path(__file__).with_name("kubeadm.Corefile").read_text()
CUSTOMISED = """\
(common) {
    errors
    cache 30
}
corp.example:53,
LAB.example. 10.20.0.0/16 {
    import common
    forward . 10.0.0.2 dns://[fd00::2]:5353  # the office
}
. {
    import common
    forward consul "10.0.0.3:8600"
    forward . 10.0.0.4 10.0.0.5
    forward never.example 10.0.0.6
    hosts {
        10.0.0.7 db.example DB
        fallthrough
    }
    kubernetes k8s.example 10.96.0.0/15 ip6.arpa {
        fallthrough ip6.arpa
    }
    federation {
        east east.example
    }
    prometheus {$POD_IP}:9153
    log
}
"""


def imported(text):
    """Whatever is printed, the manager must accept."""
    found = report("dns", "import", "-", stdin=text)
    flags = RUN.parse(found["flags"])
    return found, parse_config(found["configMap"]["data"], flags.cluster_domain)


def test_kubeadms_corefile_imports_whole():
    found, config = imported(KUBEADM)
    assert found["flags"] == [
        "--cluster-domain=cluster.local",
        "--dns-cache-max-ttl=30",
        "--dns-lameduck=5s",
        "--dns-pods=insecure",
        "--dns-ttl=30",
        "--dns-upstreams=/etc/resolv.conf",
        "--metrics-bind-address=:9153",
    ]
    assert (found["notCarriedOver"], found["notes"], config) == ([], [], DnsConfig())
    assert Limits().upstream_queries == MAX_CONCURRENT
    for placement in ([], ["--kube-dns"]):
        assert "--dns-ttl=30" in tool("manifests", *placement, "--", *found["flags"]).stdout


def test_stub_domains_hosts_federations_and_reverse_zones():
    found, config = imported(CUSTOMISED)
    office = Server("10.0.0.2"), Server("fd00::2", 5353)
    assert config == DnsConfig(
        federations={"east": "east.example"},
        stub_domains={
            "consul": (Server("10.0.0.3", 8600),),
            **dict.fromkeys(("corp.example", "lab.example", "20.10.in-addr.arpa"), office),
        },
        hosts={"db.example": ("10.0.0.7",), "db": ("10.0.0.7",)},
    )
    assert found["flags"] == [
        "--cluster-domain=k8s.example",
        "--dns-cache-max-ttl=30",
        "--dns-log-queries",
        "--dns-pods=disabled",
        "--dns-reverse-cidrs=10.96.0.0/16,10.97.0.0/16",
        "--dns-upstreams=10.0.0.4,10.0.0.5",
        "--metrics-bind-address=:9153",
    ]
    assert found["notCarriedOver"] == []
    assert [each["line"] for each in found["notes"]] == [14]


def test_a_zones_own_block_wins_over_a_forward_in_a_wider_one():
    _, config = imported(". {\nforward corp 10.0.0.1\n}\ncorp {\nforward . 10.0.0.2\n}")
    assert config.stub_domains == {"corp": (Server("10.0.0.2"),)}


@pytest.mark.parametrize(
    ("old", "new", "directive", "reason"),
    [
        ("loop", "rewrite type A MX", "rewrite type A MX", "resolved as they were asked"),
        ("loop", "etcd", "etcd", "no equivalent; so the names that it answers go"),
        ("loop", "import mine", "import mine", "not in the input"),
        ("loop", "hosts /etc/more", "hosts /etc/more", "names in it are not answered"),
        ("loop", "file /db a.example", "file /db a.example", "not in the input"),
        ("loop", "chaos", "chaos", "other queries of class CH are REFUSED"),
        ("loop", "acl {\nblock net a\n}", "acl { block net a }", "it blocks are answered"),
        ("ttl 30", "noendpoints", "kubernetes { noendpoints }", "no equivalent"),
        ("ttl 30", "ttl soon", "kubernetes { ttl soon }", "--dns-ttl"),
        ("ttl 30", "ignore all", "kubernetes { ignore all }", "only empty_service"),
        ("loop", "multicluster set.test", "multicluster set.test", "only in clusterset.local"),
        ("loop", "k8s_external a {\napex b\n}", "k8s_external { apex b }", "ns1.dns"),
        ("/etc/resolv.conf", "tls://::1 ::2", "forward . tls://::1 ::2", "names are REFUSED"),
        ("/etc/resolv.conf", "{$UP}", "forward . {$UP}", "write its value"),
        (".:53", "tls://.:853 {\n}\n.:53", "tls://.:853", "only plain DNS"),
        (".:53", "a:5353 {\nforward . ::1\n}\n.:53", "a:5353", "port 53"),
        (".:53", "a {\nforward . /b\n}\n.:53", "forward . /b", "write addresses"),
        (".:53", "a {\nview x\nforward . ::1\n}\n.:53", "a", "none of its directives"),
        (".:53", "a.cluster.local {\nforward . ::1\n}\n.:53", "forward . ::1", "only the cluster"),
        (".:53", "a {\nrewrite name x.a b\nforward . ::2\n}\n.:53", "rewrite name x.a b", "keeps"),
    ],
)
def test_what_cannot_be_carried_over_is_named(old, new, directive, reason):
    (lost,) = imported(KUBEADM.replace(old, new))[0]["notCarriedOver"]
    assert lost["directive"] == directive
    assert reason in lost["reason"]


def test_the_text_is_a_config_map_and_a_pipe_does_not_hide_the_losses():
    text = CUSTOMISED.replace("log", 'template "a\nkind: Secret\x1b"')
    result = tool("dns", "import", "-", stdin=text)
    assert yaml.safe_load(result.stdout) == imported(text)[0]["configMap"]
    assert "# 1 directive cannot be carried over:\n#   line 26: template a\\nkind" in result.stdout
    assert result.stderr.startswith("warning: not carried over: line 26: template")


@pytest.mark.parametrize(
    "saved",
    [
        CUSTOMISED.replace("\n", "\t\r\n").encode("utf-8-sig"),
        CUSTOMISED.encode("utf-16"),
        CUSTOMISED.replace("    ", "\t").rstrip(),
        yaml.safe_dump(config_map("kube-system", "coredns", {"Corefile": CUSTOMISED})),
        json.dumps(config_map("kube-system", "coredns", {"Corefile": CUSTOMISED})),
    ],
    ids=["windows", "utf-16", "tabs", "manifest", "json"],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(saved):
    assert imported(saved) == imported(CUSTOMISED)


def test_a_stub_domain_that_our_reverse_zones_would_hide_is_named():
    text = KUBEADM.replace("fallthrough in-addr.arpa", "fallthrough")
    found, _ = imported(text + "10.in-addr.arpa {\nforward . ::1\n}")
    assert "--dns-reverse-cidrs=0.0.0.0/0" in found["flags"]
    assert "in-addr.arpa is never forwarded" in found["notCarriedOver"][0]["reason"]


def test_a_lone_server_needs_no_braces():
    assert imported(".:53\nforward . ::1")[0]["flags"] == ["--dns-upstreams=::1"]


@pytest.mark.parametrize(
    ("text", "error"),
    [
        (". {\ncache {\n}", "<stdin>:1: this block is never closed"),
        (".{\nerrors\n}", "<stdin>:3: this } closes nothing: is a space missing before a {?"),
        ("(a) {\nimport a\n}\n. {\nimport a\n}", "<stdin>:2: snippets import each other"),
        ("a {\n" * 100, "<stdin>:9: blocks are nested"),
        pytest.param("a {\n}\n" * 2001, "<stdin>: there are more than 2000", id="many"),
        ("# nothing", "<stdin>: it has no server block"),
        ("apiVersion: v1\nkind: Service", "<stdin>: it is a manifest, but holds no ConfigMap"),
    ],
)
def test_a_broken_file_is_one_line(text, error):
    (line,) = tool("dns", "import", "-", stdin=text, code=1).output.splitlines()
    assert line.startswith(f"Error: {error}")


_WORDS = sorted({*KUBEADM.split(), *CUSTOMISED.split(), "", '""', "\n", "x.in-addr.arpa", "a/b"})


@given(st.sampled_from([KUBEADM, CUSTOMISED]), st.data())
def test_an_edited_corefile_gives_what_the_manager_accepts_or_an_error(text, data):
    words = text.replace("\n", " \n ").split(" ")
    places = st.sampled_from([index for index, word in enumerate(words) if word])
    for index, word in data.draw(st.dictionaries(places, st.sampled_from(_WORDS))).items():
        words[index] = word
    text = " ".join(words)
    if tool("dns", "import", "-", stdin=text, code=None).exit_code == 0:
        assert isinstance(imported(text)[1], DnsConfig)
