"""No change of the resource takes DNS from the pods that use the running cache."""

import pytest

from manager.runtime.plan import Stalled
from tests.support.nodelocaldns import (
    NAME,
    children_of,
    config_map,
    container_of,
    flags_of,
    installed,
    kube_proxy,
    plan_for,
    resource,
    service,
)

AROUND = service("kube-dns", "10.96.0.10"), service("kube-dns-upstream", "10.96.7.7")


def planned(*others, **spec):
    return plan_for(resource(**spec), *AROUND, kube_proxy(""), *others)


def kubelets_ask(address):
    return config_map("kubelet-config", {"kubelet": f"clusterDNS: [{address}]"})


def corefile_of(daemon_set, config):
    volume = daemon_set["spec"]["template"]["spec"]["volumes"][2]
    return config["data"][volume["configMap"]["items"][0]["key"]]


@pytest.mark.parametrize(
    "change", [{"healthPort": 8090}, {"dnsIP": "169.254.25.10"}, {"kubeProxyMode": "ipvs"}]
)
def test_each_pod_keeps_the_corefile_for_its_own_addresses_and_port(change):
    old_config, old_pods = installed(planned())
    new_text = corefile_of(*reversed(installed(planned(**change))))
    state = old_config, old_pods
    for _ in range(2):
        state = config, pods = installed(planned(*state, **change), updated=1)
        assert corefile_of(old_pods, config) == corefile_of(old_pods, old_config) != new_text
        assert corefile_of(pods, config) == new_text
    config, later = installed(planned(*installed(planned(*state, **change)), **change))
    assert later["spec"] == pods["spec"]
    assert set(config["data"].values()) == {new_text}


@pytest.mark.parametrize(
    ("localip", "kept"),
    [("10.96.0.10,169.254.25.10", "169.254.25.10"), ("10.96.0.10", "169.254.20.10")],
)
def test_an_install_that_is_taken_over_keeps_its_address(localip, kept):
    _, pods = installed(planned())
    container_of(pods)["args"] = [f"--localip={localip}"]
    assert flags_of(children_of(planned(pods))["DaemonSet", NAME])["-localip"].startswith(kept)


def test_the_address_that_kubelets_give_out_stays():
    running = installed(planned())
    refused = planned(*running, kubelets_ask("169.254.20.10"), dnsIP="169.254.25.10")
    assert isinstance(refused.outcome, Stalled) and refused.stages is None
    assert "kubelet-config points pods at 169.254.20.10" in refused.outcome.message
    assert planned(*running, kubelets_ask("169.254.20.10")).stages
    assert planned(*running, kubelets_ask("10.96.0.10"), dnsIP="169.254.25.10").stages


def test_nothing_is_installed_beside_a_cache_under_another_name():
    theirs = {"kind": "DaemonSet", "metadata": {"name": "nodelocaldns", "namespace": "kube-system"}}
    waiting = planned(theirs)
    assert (waiting.outcome.reason, waiting.stages) == ("OtherCache", None)
    assert planned(theirs, *installed(planned())).stages
