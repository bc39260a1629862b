"""kubectl's own kustomize, against `netsteward manifests`."""

import json

import pytest
import yaml

from netsteward.install.bundle import DEFAULT_IMAGE
from netsteward.install.yaml_text import dump
from netsteward.process import serve
from tests.support.install import CONFIG, documented, kustomized, manifests, overlay
from tests.support.relay import router_sample
from tests.support.tools import tool


def test_both_ways_to_install_give_the_same_objects():
    assert kustomized(CONFIG / "default") == manifests()


@pytest.mark.parametrize("components", [["agent"], ["kube-dns"], ["agent", "kube-dns"]], ids=str)
def test_a_component_does_what_its_flag_does(tmp_path, components):
    flags = [f"--{name}" for name in components]
    assert kustomized(overlay(tmp_path, *components)) == manifests(*flags)


def test_a_patch_of_the_arguments_leaves_the_pods_on_kube_dnss_ports(tmp_path, monkeypatch):
    container = {"name": "manager", "args": ["run", "--dns-ttl=7"]}
    patch = {
        "kind": "Deployment",
        "metadata": {"name": "netsteward"},
        "spec": {"template": {"spec": {"containers": [container]}}},
    }
    patches = [{"target": {"kind": "Deployment"}, "patch": json.dumps(patch)}]
    objects = kustomized(overlay(tmp_path, "kube-dns", patches=patches))
    pod = objects["Deployment", "kube-system", "netsteward"]["spec"]["template"]["spec"]
    [container] = pod["containers"]
    for variable in container["env"]:
        monkeypatch.setenv(variable["name"], variable.get("value", ""))
    seen = {}
    monkeypatch.setattr(serve, "serve", lambda _, settings: seen.update(vars(settings)))
    monkeypatch.setattr("netsteward.commands.run.exit_on_sigterm", lambda: None)
    tool(*container["args"])
    assert (seen["dns_ttl"], seen["leader_elect_resource_namespace"]) == (7, "netsteward-system")
    listening = {seen["dns_bind_address"][1], seen["metrics_bind_address"][1]}
    assert listening == {port["containerPort"] for port in container["ports"]} == {53, 9153}
    assert seen["debug_bind_address"] == ("127.0.0.1", 8082)
    assert container["startupProbe"]["tcpSocket"] == {"port": "dns-tcp"}


def test_the_documented_overlay_sets_the_image_everywhere(tmp_path):
    (tmp_path / "config").symlink_to(CONFIG)
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/kustomization.yaml").write_text(documented("With kustomize", "yaml")[0])
    wanted = manifests("--agent", f"--image=registry.example.com/{DEFAULT_IMAGE}")
    assert kustomized(tmp_path / "mine") == wanted


@pytest.mark.parametrize("others", [["agent"], ["agent", "kube-dns"]], ids=str)
def test_the_monitors_find_the_metrics_ports(tmp_path, others):
    objects = kustomized(overlay(tmp_path, "monitoring", *others)).values()
    objects = [*objects, router_sample()["Deployment"]]
    monitors = {it["metadata"]["name"]: it["spec"] for it in objects if "Monitor" in it["kind"]}

    def selected(monitor, kind, part=lambda each: each):
        spec = monitors[monitor]
        labels, where = spec["selector"]["matchLabels"].items(), spec["namespaceSelector"]
        return spec, [
            part(each)["spec"]
            for each in objects
            if each["kind"] == kind
            and (where.get("any") or each["metadata"]["namespace"] in where["matchNames"])
            and labels <= part(each)["metadata"]["labels"].items()
        ]

    monitor, services = selected("netsteward", "Service")
    ports = [port["name"] for service in services for port in service["ports"]]
    assert ports.count(monitor["endpoints"][0]["port"]) == 1

    for name, kind in ("netsteward-agent", "DaemonSet"), ("netsteward-relay", "Deployment"):
        monitor, [pod] = selected(name, kind, lambda each: each["spec"]["template"])
        ports = [port["name"] for port in pod["containers"][-1]["ports"]]
        assert monitor["podMetricsEndpoints"][0]["port"] in ports


def test_text_stays_text_for_gos_yaml_parser(cluster, namespace):
    texts = ["y", "N", "no", "1e3", "0o17", "0x1f", "1_000", "010", "~", "", ":53", "a: b\n# c\n"]
    data = {f"key-{position}": text for position, text in enumerate(texts)}
    metadata = {"name": "texts", "namespace": namespace}
    text = dump([{"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}])
    cluster.kubectl("create", "--filename=-", stdin=text)
    assert cluster.get("ConfigMap", "texts", namespace)["data"] == data
    assert yaml.safe_load(text)["data"] == data
