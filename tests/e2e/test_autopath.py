"""Autopath under the real resolvers of glibc and musl, in a pod's namespaces."""

import contextlib
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

from netsteward.demo import binaries
from tests.e2e.harness.node_cache import caches
from tests.support.cluster import running_cluster
from tests.support.dns import service
from tests.support.dns_upstream import Upstream, answering, denial, reply_to
from tests.support.netns import Host
from tests.support.nodelocaldns import NAME, children_of, own_service, plan_for, resource
from tests.support.nodelocaldns import service as dns_service
from tests.support.pods import add_pod
from tests.support.replica import Replica

LIBRARIES = {"glibc": "gcc", "musl": "musl-gcc"}
SEARCH = "shop.svc.cluster.local svc.cluster.local cluster.local"
NODE_SEARCH = "node.test"
WALKING, PLAIN = "10.244.0.1", "10.244.0.2"
"""The addresses of a replica with autopath, and of one without."""
CACHE = "10.244.0.3"
"""That of a node cache in front of the first."""
POD, OWN_CONFIG, HOST_NETWORK, REUSED, FINISHED, UNKNOWN = (f"10.244.0.{n}" for n in range(10, 16))
OUTSIDE = {
    "www.example.": ("30 A 192.0.2.1", "30 AAAA 2001:db8::1"),
    "v4.example.": ("30 A 192.0.2.2",),
    "v6.example.": ("30 AAAA 2001:db8::3",),
    # Each of these has a namesake earlier on the path.
    "wiki.example.": ("30 A 192.0.2.4", "30 AAAA 2001:db8::4"),
    "wiki.example.node.test.": ("30 A 192.0.2.5",),
    "text.example.": ("30 A 192.0.2.6",),
    "text.example.node.test.": ('30 TXT "no address"',),
    "broken.example.": ("30 A 192.0.2.7",),
    "git.tools.": ("30 A 192.0.2.8",),
    "db.": ("30 A 192.0.2.9",),
}


def outside(query):
    name = str(query.question[0].name)
    if name == "broken.example.node.test.":
        return reply_to(query, code="SERVFAIL")
    return answering(*OUTSIDE[name])(query) if name in OUTSIDE else denial(query)


@pytest.fixture(scope="module")
def rig(tmp_path_factory):
    folder = tmp_path_factory.mktemp("autopath")
    for library, compiler in LIBRARIES.items():
        source = Path(__file__).with_name("lookup.c")
        subprocess.run([compiler, "-o", folder / library, source], check=True)
    binaries.fetch(*binaries.CONTROL_PLANE)
    with contextlib.ExitStack() as stack:
        node, pod = (stack.enter_context(Host()) for _ in range(2))
        node.link("cni0", pod, "eth0")
        node.ip(*(f"address add {each}/24 dev cni0" for each in (WALKING, PLAIN, CACHE)))
        stack.enter_context(node.entered())
        cluster = stack.enter_context(running_cluster(folder))
        upstream = stack.enter_context(Upstream(outside))
        (folder / "node.conf").write_text(f"nameserver {upstream}\nsearch {NODE_SEARCH}\n")
        populate(cluster)
        around = (dns_service(name, WALKING) for name in ("kube-dns", "kube-dns-upstream"))
        children = children_of(plan_for(resource(dnsIP=CACHE), own_service(), *around))
        cluster.create(children["ConfigMap", NAME])

        def replica(address, *flags):
            serving = f"--dns-bind-address={address}:53", f"--dns-upstreams={folder}/node.conf"
            return stack.enter_context(Replica(cluster, "dns", *serving, *flags))

        replicas = {WALKING: replica(WALKING, "--dns-autopath"), PLAIN: replica(PLAIN)}
        replicas[CACHE] = replicas[WALKING]
        stack.enter_context(caches(children, folder, "", upstream))
        yield SimpleNamespace(folder=folder, pod=pod, replicas=replicas)


def populate(cluster):
    for name in ("shop", "tools"):
        cluster.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
    cluster.create(service("tools", "git", clusterIP="10.96.0.7"))
    for namespace, name, address in (("tools", "job", REUSED), ("shop", "job", FINISHED)):
        add_pod(cluster, namespace, name, address)
        cluster.patch("Pod", name, {"status": {"phase": "Succeeded"}}, namespace, "status")
    add_pod(cluster, "shop", "usual", POD)
    add_pod(cluster, "shop", "heir", REUSED)
    add_pod(cluster, "shop", "own", OWN_CONFIG, dnsConfig={"searches": ["own.test"]})
    add_pod(cluster, "shop", "host", HOST_NETWORK, hostNetwork=True)


def look_up(rig, library, name, server, address=POD):
    """What getaddrinfo gives in the pod, and how many queries that took."""
    files = {
        "resolv.conf": f"nameserver {server}\nsearch {SEARCH} {NODE_SEARCH}\noptions ndots:5\n",
        "nsswitch.conf": "hosts: dns\n",
    }
    for file, text in files.items():
        (rig.folder / file).write_text(text)
    mounts = "".join(f'mount --bind "$1/{file}" /etc/{file}; ' for file in files)
    rig.pod.ip("address flush dev eth0", f"address add {address}/24 dev eth0")

    def queries():  # the node cache's probes for a loop have another type
        count = rig.replicas[server].metric
        return sum(count("coredns_dns_requests_total", type=each) for each in ("A", "AAAA"))

    before = queries()
    script = f'{mounts} exec "$1/$2" "$3"'
    found = rig.pod.run("unshare", "--mount", "sh", "-ec", script, "sh", rig.folder, library, name)
    return sorted(found.split()), queries() - before


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize(
    ("name", "addresses"),
    [
        ("www.example", ["192.0.2.1", "2001:db8::1"]),
        ("v4.example", ["192.0.2.2"]),
        ("v6.example", ["2001:db8::3"]),
        ("wiki.example", ["192.0.2.5"]),
        ("git.tools", ["10.96.0.7"]),
    ],
)
def test_a_lookup_takes_one_query_for_each_family(rig, library, name, addresses):
    assert look_up(rig, library, name, WALKING) == (addresses, 2)
    own, queries = look_up(rig, library, name, PLAIN)
    assert own == addresses and queries > 2


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize(
    "name",
    [
        "text.example",
        "broken.example",
        "gone.example",
        "db",
        "db.shop.svc.cluster.local",
        "www.example.",
    ],
)
def test_the_result_is_that_of_the_pods_own_walk(rig, library, name):
    assert look_up(rig, library, name, WALKING)[0] == look_up(rig, library, name, PLAIN)[0]


@pytest.mark.parametrize("library", LIBRARIES)
def test_only_a_pod_that_is_certain_is_walked_for(rig, library):
    queries = {POD: 2, REUSED: 2, OWN_CONFIG: 10, HOST_NETWORK: 10, FINISHED: 10, UNKNOWN: 10}
    for address, count in queries.items():
        found = look_up(rig, library, "www.example", WALKING, address)
        assert found == (["192.0.2.1", "2001:db8::1"], count), address


@pytest.mark.parametrize("library", LIBRARIES)
@pytest.mark.parametrize("name", ["www.example", "v4.example", "text.example"])
def test_behind_the_node_cache_each_pod_gets_its_own_result(rig, library, name):
    walked, own = (look_up(rig, library, name, WALKING, each) for each in (POD, OWN_CONFIG))
    for _ in range(2):
        found, queries = look_up(rig, library, name, CACHE, OWN_CONFIG)
        assert found == own[0] and queries >= 2
        assert look_up(rig, library, name, CACHE, POD) == (walked[0], 2)
