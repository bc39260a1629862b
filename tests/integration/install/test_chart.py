"""`helm template` against `netsteward manifests`."""

import itertools

import click
import pytest
import yaml

from netsteward.install import DEFAULT_NAMESPACE as HOME
from netsteward.install import chart
from netsteward.install.bundle import Install
from netsteward.install.kube_dns import KubeDns
from netsteward.install.yaml_text import dump
from netsteward.process.controllers import CONTROLLER_NAMES
from netsteward.process.roles import RUN
from tests.support.helm import CHART, HELM_4, HelmFailed, template
from tests.support.install import CONFIG, by_identity, documented, kustomized, manifests, overlay

ON = {"enabled": True}


def comparable(objects, namespace=HOME):
    """Helm makes the release's own Namespace, and the order of variables means nothing."""
    objects.pop(("Namespace", None, namespace), None)
    for (kind, _, _), each in objects.items():
        if kind == "Deployment":
            each["spec"]["template"]["spec"]["containers"][0]["env"].sort(key=lambda it: it["name"])
    return objects


def pod_of(objects, kind="Deployment"):
    [workload] = (each for each in objects.values() if each["kind"] == kind)
    return workload["spec"]["template"]


def flag_values():
    """Each flag that could change a role, away from its default."""
    for option in RUN.parser.params:
        flag = option.opts[0]
        if option.default in (None, ""):  # setting it may need other flags
            continue
        if isinstance(option.type, click.Choice):
            yield [f"{flag}={each}" for each in option.type.choices if each != option.default]
        elif getattr(option, "is_flag", False) and flag != "--leader-elect":
            yield [f"{flag}={not option.default}".lower()]
        elif option.type.name in ("name", "namespace"):
            yield [f"{flag}=123", f"{flag}=kube-system"]
        elif option.type.name == "namespace/name":
            yield [f"{flag}={HOME}/true"]


MOVED = [
    "--dns-bind-address=:5353",
    "--metrics-bind-address=0",
    "--health-probe-bind-address=:900",
    "--dns-lameduck=1m0.5s",
    "--dns-upstreams=/etc/$(HOME)",
    "--no-dns-log-queries",
]
MATRIX = [
    ({}, []),
    ({"image": {"repository": "r.example:5000/n", "tag": 7}}, ["--image=r.example:5000/n:7"]),
    ({"image": {"tag": 20261231}}, ["--image=netsteward:20261231"]),
    ({"service": {"clusterIP": "10.96.0.10"}}, ["--cluster-ip=10.96.0.10"]),
    ({"controllers": "*, -egress"}, ["--controllers=*,-egress"]),
    ({"controllers": ["dnsconfig", "dns"]}, ["--controllers=dns,dnsconfig"]),
    *(({"controllers": [name]}, [f"--controllers={name}"]) for name in CONTROLLER_NAMES),
    *(
        ({"controllers": ["*", f"-{name}"]}, [f"--controllers=*,-{name}"])
        for name in CONTROLLER_NAMES
    ),
    ({"extraArgs": MOVED}, ["--", *MOVED]),
    ({"kubeDNS": ON, "agent": ON}, ["--kube-dns", "--agent"]),
    (
        {"agent": ON | {"failsafes": {"ports": [], "sources": ["10.0.0.0/8", "fd00::/8"]}}},
        [
            *("--agent", "--agent-arg=--failsafe-ports=none"),
            "--agent-arg=--failsafe-sources=10.0.0.0/8,fd00::/8",
        ],
    ),
    (
        {"agent": ON, "service": {"clusterIP": "10.96.0.9"}, "extraArgs": ["--cluster-domain=A.b"]},
        ["--agent", "--cluster-ip=10.96.0.9", "--", "--cluster-domain=A.b"],
    ),
    (
        {"agent": ON | {"extraArgs": ["--failsafe-ports=22"]}},
        ["--agent", "--agent-arg=--failsafe-ports=22"],
    ),
    *(
        ({"extraArgs": flags}, ["--", *flags])
        for row in itertools.zip_longest(*flag_values())
        for flags in [list(filter(None, row))]
    ),
]


def test_the_generated_part_of_the_chart_is_current():
    wanted = chart.wanted_files(CONFIG)
    stale = [name for name, text in wanted.items() if (CHART / name).read_text() != text]
    assert not stale, "run `python -m netsteward.install.kustomize`"


@pytest.mark.parametrize(("values", "flags"), MATRIX, ids=lambda each: str(each)[:50])
def test_the_chart_gives_what_the_command_prints(values, flags):
    assert comparable(template(values)) == comparable(manifests(*flags))


@pytest.mark.parametrize("namespace", ["net", "kube-system", "123"])
def test_so_it_does_in_another_namespace_and_under_helm_4(namespace):
    rendered = template({"agent": ON, "kubeDNS": ON}, namespace, HELM_4)
    printed = manifests("--agent", "--kube-dns", f"--namespace={namespace}")
    assert comparable(rendered) == comparable(printed, namespace)


@pytest.mark.parametrize(
    "service",
    [
        KubeDns({"app.kubernetes.io/name": "coredns", "app.kubernetes.io/instance": "coredns"}),
        KubeDns(udp=8053, tcp=8053),
        KubeDns(udp="udp-53", tcp="tcp-53", metrics="tcp-9153"),
    ],
    ids=["labels", "numbers", "names"],
)
def test_the_values_fit_the_pods_to_kube_dns_as_the_command_does(service):
    ports = {"udp": service.udp, "tcp": service.tcp, "metrics": service.metrics}
    rendered = template({"kubeDNS": ON | {"selector": service.selector, "targetPorts": ports}})
    printed = by_identity(dump(Install(kube_dns=True, service=service).objects()))
    assert comparable(rendered) == comparable(printed)


def test_monitoring_is_the_kustomize_component(tmp_path):
    wanted = kustomized(overlay(tmp_path, "monitoring"))
    assert comparable(template({"monitoring": ON})) == comparable(wanted)


def test_the_values_reach_the_pods_but_cannot_move_a_selector():
    placed = {
        "nodeSelector": {"pool": "system"},
        "tolerations": [],
        "affinity": {"nodeAffinity": {}},
        "priorityClassName": "high",
    }
    values = placed | {
        "resources": {"limits": {"memory": "2Gi"}},
        "podLabels": {"tier": "net", "app.kubernetes.io/name": "other"},
        "podAnnotations": {"note": "a: b\n{{ c }}"},
    }
    objects = template(
        values
        | {
            "agent": ON | values,
            "image": {"pullPolicy": "Always", "digest": "sha256:0a"},
            "imagePullSecrets": [{"name": "mirror"}],
            "commonLabels": {"team": "platform"},
            "monitoring": ON | {"labels": {"release": "prometheus"}},
        }
    )
    assert {each["metadata"]["labels"]["team"] for each in objects.values()} == {"platform"}
    rules = objects["PrometheusRule", HOME, "netsteward"]
    assert rules["metadata"]["labels"]["release"] == "prometheus"
    for pod in (pod_of(objects), pod_of(objects, "DaemonSet")):
        linux = {"nodeSelector": {"pool": "system", "kubernetes.io/os": "linux"}}
        assert {key: pod["spec"][key] for key in placed} == placed | linux
        assert pod["spec"]["imagePullSecrets"] == [{"name": "mirror"}]
        [container] = pod["spec"]["containers"]
        assert container["image"].endswith("@sha256:0a")
        assert container["imagePullPolicy"] == "Always"
        assert container["resources"]["limits"] == {"memory": "2Gi"}
        assert container["resources"]["requests"]
        wanted = {"tier": "net", "team": "platform", "app.kubernetes.io/name": "netsteward"}
        assert wanted.items() <= pod["metadata"]["labels"].items()
        assert pod["metadata"]["annotations"]["note"] == "a: b\n{{ c }}"


def test_the_manager_can_have_resolvers_of_its_own():
    own = {"dnsPolicy": "None", "dnsConfig": {"nameservers": ["192.0.2.53"], "searches": ["a"]}}
    objects = template(own | {"agent": ON})
    assert own.items() <= pod_of(objects)["spec"].items()
    assert "dnsConfig" not in pod_of(objects, "DaemonSet")["spec"]


def test_an_autoscaler_owns_the_number_of_replicas():
    objects = template(
        {"autoscaling": ON | {"maxReplicas": 5}, "podDisruptionBudget": {"minAvailable": "50%"}}
    )
    assert "replicas" not in objects["Deployment", HOME, "netsteward"]["spec"]
    assert objects["HorizontalPodAutoscaler", HOME, "netsteward"]["spec"]["maxReplicas"] == 5
    budget = objects["PodDisruptionBudget", HOME, "netsteward"]["spec"]
    assert (budget["minAvailable"], budget.get("maxUnavailable")) == ("50%", None)


def test_under_argo_cd_netbirds_crd_is_left_alone_unless_it_is_adopted():
    crd = "CustomResourceDefinition", None, "networkegresses.netbird.io"
    kinds = ["--api-versions=netbird.io/v1alpha1/NetworkRouter"]
    assert template({}).keys() - template({}, options=kinds).keys() == {crd}
    assert crd in template({"crds": {"adopt": True}}, options=kinds)


def test_the_manuals_values_are_accepted():
    objects = template(yaml.safe_load(documented("With Helm", "yaml")[0]))
    arguments = pod_of(objects, "DaemonSet")["spec"]["containers"][0]["args"]
    assert "--failsafe-sources=10.0.0.0/8" in arguments


def test_parts_can_be_left_out():
    off = {"enabled": False}
    objects = template({"crds": off, "podDisruptionBudget": off, "replicaCount": 3})
    assert not {kind for kind, _, _ in objects} & {
        "CustomResourceDefinition",
        "PodDisruptionBudget",
    }
    assert objects["Deployment", HOME, "netsteward"]["spec"]["replicas"] == 3


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ({"replicas": 3}, "replicas"),
        ({"image": {"repository": "https://r.example/n"}}, "repository"),
        ({"image": {"tag": 20261231235959123}}, "put it in quotes"),
        ({"controllers": ["dnss"]}, 'none is named "dnss"'),
        ({"controllers": ["-egress"]}, "none is enabled"),
        ({"controllers": ["dns"], "agent": ON}, "needs firewall"),
        ({"controllers": ["firewall"], "kubeDNS": ON}, "needs dns"),
        ({"extraArgs": ["--dns-tll=1"]}, "there is no flag --dns-tll"),
        ({"extraArgs": ["--dns-ttl", "1"]}, "--dns-ttl=value"),
        ({"extraArgs": ["--controllers=dns"]}, "set the value controllers"),
        ({"extraArgs": ["--no-leader-elect"]}, "must stay on"),
        ({"extraArgs": ["--dns-bind-address=127.0.0.1:53"]}, "cannot know a pod's address"),
        ({"extraArgs": ["--dns-bind-address=:8080"]}, "needs a port that"),
        ({"extraArgs": ["--dns-bind-address=:1053"], "kubeDNS": ON}, "sends queries to port 53"),
        ({"kubeDNS": ON | {"targetPorts": {"tcp": 54}}}, "sends queries to port 54"),
        ({"dnsPolicy": "ClusterFirst"}, "dnsPolicy"),
        ({"dnsPolicy": "None"}, "needs dnsConfig.nameservers"),
        ({"dnsConfig": {"nameserver": ["192.0.2.53"]}}, "nameserver"),
        ({"dnsConfig": {"searches": ["a"]}, "extraArgs": ["--dns-autopath"]}, "search domains"),
        ({"agent": ON | {"extraArgs": ["--cleanup"]}}, "decides --cleanup"),
        ({"agent": ON | {"extraArgs": ["--failsafe-ports="]}}, "with its value"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_values_that_could_not_work_are_refused(values, named):
    with pytest.raises(HelmFailed, match=named):
        template(values)
