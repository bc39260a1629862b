"""Runs the commands of docs/coredns.md beside the real CoreDNS, and gates on `dns compare`."""

import os
import re
import socket
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from netsteward.demo.process import free_port
from netsteward.tools.dns.compare.known_differences import ANYWHERE, IN_OUR_ZONES
from tests.support.cluster import running_cluster
from tests.support.config_maps import config_map
from tests.support.dns import alias, ask, endpoint, endpoint_slice, headless, result, service
from tests.support.dns_upstream import Upstream, answering, denial
from tests.support.imports import connection_of, coredns, installed
from tests.support.replica import Replica
from tests.support.tools import report, tool
from tests.support.waiting import eventually_equal

pytestmark = pytest.mark.own_cluster

ROOT = Path(__file__).parents[3]
GUIDE = (ROOT / "docs/coredns.md").read_text()
KUBEADM = (ROOT / "tests/unit/tools/kubeadm.Corefile").read_text()
REWRITE = "rewrite name api.example.com kubernetes.default.svc.cluster.local"
ZONE = "default.svc.cluster.local"


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    """A cluster of its own, since the guide installs netsteward in it."""
    with running_cluster(tmp_path_factory.mktemp("guide")) as cluster, Upstream(denial) as upstream:
        for each in (
            service("kube-system", "kube-dns"),
            service("default", "web", externalIPs=["192.0.2.8"]),
            headless("default", "db"),
            endpoint_slice("default", "db-a", "db", [endpoint("10.250.0.1", hostname="db-0")]),
            alias("default", "www", f"web.{ZONE}"),
            alias("default", "gone", "gone.example"),
            alias("default", "address", "192.0.2.7"),
        ):
            cluster.create(each)

        def runnable(text, port):
            """With this test's addresses, and without what CoreDNS 1.8.4 lacks."""
            text = re.sub(r" *(disable|prometheus|ready|loop).*\n| *health \{[^}]*\}\n", "", text)
            text = text.replace(":53 {", f":{port} {{\nbind 127.0.0.1")
            text = text.replace("pods insecure", f"pods insecure\n{connection_of(cluster)}")
            return text.replace("/etc/resolv.conf", str(upstream))

        yield SimpleNamespace(**locals())


def test_the_guide_does_what_it_says(rig, tmp_path):
    cluster, port = rig.cluster, free_port()

    def run(commands, **variables):
        folders = cluster.plane.bin, Path(sys.executable).parent, os.defpath
        env = {
            "PATH": os.pathsep.join(map(str, folders)),
            "HOME": tmp_path,
            "IMAGE": "netsteward:v1",
        }
        env |= {"KUBECONFIG": str(cluster.plane.kubeconfig), **variables}
        command = ["bash", "-eo", "pipefail", "-c", commands]
        done = subprocess.run(command, env=env, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    import_, install, addresses, compare = re.findall(r"```sh\n(.*?)```", GUIDE, re.DOTALL)
    corefile = KUBEADM.replace("{\n", f"{{\n    {REWRITE}\n", 1)
    cluster.create(config_map("kube-system", "coredns", {"Corefile": corefile}))
    assert run(import_) == re.search(r"```yaml\n(.*?)```", GUIDE, re.DOTALL)[1]
    run(install)
    assert all(map(socket.inet_aton, run(f'{addresses}echo "$OLD $NEW"').split(" ", 1)))

    pod = cluster.get("Deployment", "netsteward", "netsteward-system")["spec"]["template"]["spec"]
    assert "--dns-ttl=30" in pod["containers"][0]["args"]
    flags = f"--dns-upstreams={rig.upstream}", "--dns-ttl=30"
    with (
        coredns(rig.runnable(corefile, port), tmp_path),
        Replica(cluster, "dns,dnsconfig", *flags, crds=False) as replica,
    ):
        servers = {"OLD": f"127.0.0.1:{port}", "NEW": f"127.0.0.1:{replica.dns_port}"}
        try:
            shown = run(compare, **servers)
        finally:
            cluster.delete("ClusterDNSPolicy", "coredns")
        assert re.search(r": 0 differences, and [1-9]\d* on purpose$", shown)
        eventually_equal(lambda: result(ask(replica.dns_port, "api.example.com")), ["NXDOMAIN"])
        shown = run(f"{compare.strip()} || echo differs", **servers)
        assert re.search(r"^api.example.com. +A +NOERROR: A \S+ +NXDOMAIN$", shown, re.MULTILINE)
        assert shown.endswith("differs\n")


def test_compare_finds_what_an_import_lost_and_nothing_else(rig, tmp_path):
    port, kept = free_port(), KUBEADM.replace("loop", "k8s_external lb.example")
    kept = kept.replace("kubernetes cluster.local", "kubernetes cluster.local k8s.example")
    kept += "hostname.bind:53 {\nchaos\n}\n"
    lost = (
        r"rewrite name regex (.*)\.old\.example {1}.default.svc.cluster.local",
        "hosts /dev/null nas.lan {\n192.0.2.9 nas.lan\nno_reverse\nfallthrough\n}",
    )
    (tmp_path / "names").write_text(
        f"# ours\r\nWEB.{ZONE}. any txt\r\n10.250.0.1\r\ndb-0.db.{ZONE} SRV\r\nx.www.{ZONE}\r\n"
        f"_http._tcp.web.{ZONE} A\r\nnope.{ZONE} TXT\r\nwww.{ZONE} MX\r\n\r\nextra.corp A\r\n"
    )
    with Upstream(answering("60 A 192.0.2.1")) as corp:
        whole = kept.replace("reload", "\n".join(lost)) + f"corp:53 {{\nforward . {corp}\n}}\n"
        (tmp_path / "Corefile").write_text(whole)
        found = report(
            "dns", "import", "-", stdin=kept.replace("/etc/resolv.conf", str(rig.upstream))
        )
        with coredns(rig.runnable(whole, port), tmp_path), installed(rig.cluster, found) as replica:
            command = (
                *("dns", "compare", f"--kubeconfig={rig.cluster.plane.kubeconfig}"),
                *(f"--server=127.0.0.1:{each}" for each in (port, replica.dns_port)),
                *(flag for flag in found["flags"] if "domain" in flag),
            )
            tool(*command, code=1)
            tool(*command, "--ignore-known")
            further = f"--corefile={tmp_path}/Corefile", f"--names={tmp_path}/names"
            compared = report(*command, "--ignore-known", *further, code=1)
            both = [
                ask(it, "hostname.bind", "TXT", rdclass="CH") for it in (port, replica.dns_port)
            ]
    assert result(both[0]) == result(both[1]) == ["NOERROR", f'"{socket.gethostname()}"']
    names = {each["name"] for each in compared["differences"]}
    assert {"nas.lan.", "netsteward-probe.corp.", "extra.corp.", "db.old.example."} <= names
    assert [it for it in names if not it.endswith(("nas.lan.", "corp.", ".old.example."))] == []


def test_a_bad_line_of_names_is_named(rig, tmp_path):
    (tmp_path / "names").write_text("a.example\nhttps://b.example/\n")
    flags = (
        f"--kubeconfig={rig.cluster.plane.kubeconfig}",
        "--server=127.0.0.1:1",
        "--server=[::1]:1",
    )
    shown = tool("dns", "compare", *flags, f"--names={tmp_path}/names", code=1).output
    assert shown.endswith("names:2: 'https://b.example/' is not a DNS name or an address\n")


def test_the_manual_explains_each_known_difference():
    manual = "".join((ROOT / "docs" / page).read_text() for page in ("dns.md", "corefile.md"))
    assert [title for title in (IN_OUR_ZONES | ANYWHERE) if f"| {title} |" not in manual] == []
