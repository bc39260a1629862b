import re

from tests.e2e.harness import machine
from tests.support.install import PROJECT

ESSENTIAL = {"bash", "mount", "util-linux"}  # every Debian has them


def test_the_end_to_end_tests_say_what_a_machine_lacks(monkeypatch):
    absent = "buildah", "nft", "dig", "musl-gcc", "ip", "bridge"
    monkeypatch.setattr("sys.platform", "linux")
    monkeypatch.setattr("os.geteuid", lambda: 1000)
    monkeypatch.setattr("shutil.which", lambda tool, path: tool not in absent)
    monkeypatch.setattr("pathlib.Path.exists", lambda _: False)
    _, root, packages, cgroups, bridge = machine.complaint().splitlines()
    assert "sudo make e2e" in root
    assert packages.endswith(" bind9-dnsutils buildah iproute2 libc6-dev musl-tools nftables")
    assert "cgroup v1" in cgroups
    assert "br_netfilter" in bridge


def test_ci_installs_the_packages_that_they_name():
    script = (PROJECT / ".ci/run").read_text().replace("\\\n", "")
    installed = re.search("--no-install-recommends (.*) >", script)[1].split()
    assert set(installed) == {*machine.PACKAGE_OF.values(), "libc6-dev"} - ESSENTIAL
