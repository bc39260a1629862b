"""Real CoreDNS as the node cache, whose wrapper fills in the Corefile and sets up the addresses."""

import contextlib
import json
import re
from ipaddress import ip_address
from pathlib import Path

from netsteward.demo import binaries
from netsteward.demo.process import Process
from netsteward.install import DEFAULT_NAMESPACE
from tests.support.nodelocaldns import NAME, pod_patch, resource
from tests.support.waiting import eventually

_LOCAL = "169.254.20.10"


@contextlib.contextmanager
def holding(host, *addresses):
    prefixes = [f"{each}/{ip_address(each).max_prefixlen}" for each in addresses]
    host.ip(*(f"address add {each} dev lo" for each in prefixes))
    try:
        yield
    finally:
        host.ip(*(f"address delete {each} dev lo" for each in prefixes))


@contextlib.contextmanager
def coredns(folder, corefile):
    (folder / "Corefile").write_text(corefile)
    program = binaries.fetch("coredns==1.8.4") / "coredns"
    process = Process([program, "-conf", folder / "Corefile"], folder / "coredns.log")
    try:
        process.wait_until(lambda: "CoreDNS-1.8.4" in process.log.read_text())
        yield
    finally:
        process.stop()
        print(process.log.read_text())


def as_the_wrapper_writes_it(children, container, upstream, outside):
    """The Corefile of one container. The wrapper refuses a stub domain that is no RFC 1123 name."""
    pod = children["DaemonSet", NAME]["spec"]["template"]["spec"]
    data = children["ConfigMap", NAME]["data"]
    volumes = {each["name"]: each.get("configMap", {}) for each in pod["volumes"]}
    files = {
        f"{mount['mountPath']}/{item['path']}": data[item["key"]]
        for mount in container["volumeMounts"]
        for item in volumes[mount["name"]].get("items", ())
        if item["key"] in data
    }
    text = files["/etc/coredns/Corefile.base"].replace("__PILLAR__CLUSTER__DNS__", upstream)
    text = text.replace("__PILLAR__UPSTREAM__SERVERS__", str(outside))
    bind = container["args"][1].replace(",", " ")
    for domain, servers in json.loads(files.get("/etc/kube-dns/stubDomains", "{}")).items():
        assert re.fullmatch(r"[a-z0-9-]+(\.[a-z0-9-]+)*", domain)
        text += f"{domain}:53 {{\n bind {bind}\n forward . {' '.join(servers)}\n}}\n"
    return text


@contextlib.contextmanager
def caches(children, folder, upstream, outside):
    """One for each container of the DaemonSet."""
    with contextlib.ExitStack() as stack:
        for container in children["DaemonSet", NAME]["spec"]["template"]["spec"]["containers"]:
            (own := folder / container["name"]).mkdir()
            text = as_the_wrapper_writes_it(children, container, upstream, outside)
            stack.enter_context(coredns(own, text))
        yield


def runnable(image, **spec):
    """A NodeLocalDNS whose pods run node_cache.sh, with this machine's `ip` and `nft`."""
    paths = {
        "usr": "/usr",
        "programs": binaries.fetch("coredns==1.8.4"),
        "wrapper": Path(__file__).with_suffix(".sh"),
    }
    container = {
        "name": "node-cache",
        "image": image,
        "command": ["sh", "/wrapper"],
        "securityContext": {"runAsUser": 0},
        "volumeMounts": [{"name": it, "mountPath": f"/{it}", "readOnly": True} for it in paths],
    }
    volumes = [{"name": name, "hostPath": {"path": str(path)}} for name, path in paths.items()]
    return resource(**spec, patches=[pod_patch(containers=[container], volumes=volumes)])


@contextlib.contextmanager
def cache_on(node):
    """Runs a NodeLocalDNS on the real node. Gives the fields of a pod that resolves through it."""
    address = node.get("Service", "netsteward-dns", DEFAULT_NAMESPACE)["spec"]["clusterIP"]
    key = "NodeLocalDNS", "default", "kube-system"
    node.create(runnable(node.image, clusterIP=address))
    try:
        node.wait_for(*key, reason="RolledOut")
        yield {"dnsPolicy": "None", "dnsConfig": {"nameservers": [_LOCAL]}}
    finally:
        node.delete(*key)
        node.wait_gone(*key)
        eventually(lambda: not node.list("Pod", "kube-system", labelSelector=f"k8s-app={NAME}"))
