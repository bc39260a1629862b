import msgspec

from netsteward.tools.shared.arguments import arguments_of, container_of
from netsteward.tools.shared.objects import Pod


def test_our_container_is_found_behind_a_sidecar():
    containers = [
        {"name": "proxy", "image": "proxy", "args": ["--port=1"]},
        {"name": "manager", "image": "netsteward", "args": ["run", "--controllers=dns"]},
    ]
    pod = msgspec.convert({"metadata": {"name": "a"}, "spec": {"containers": containers}}, Pod)
    assert container_of(pod, "run").image == "netsteward"
    assert arguments_of(pod, "run") == ["--controllers=dns"]
    assert arguments_of(pod, "agent") is None
