"""What a new user does: install the wheel somewhere else, run the demo, and follow the README."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from netsteward.demo.process import Process
from tests.support.install import make
from tests.support.waiting import eventually_equal

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The command, from a wheel, in an environment that has no way back to the checkout."""
    home = tmp_path_factory.mktemp("newcomer")
    pip = [sys.executable, "-m", "pip", "--quiet"]
    make("wheel", f"DIST={home}")
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", home / "env"], check=True)
    (wheel,) = home.glob("*.whl")
    install = ["install", "--no-compile", "-c", ROOT / "requirements" / "dev.txt", wheel]
    subprocess.run([*pip, "--python", home / "env/bin/python", *install], check=True)
    return home / "env/bin/netsteward"


def test_the_demo_checks_each_controller(installed, tmp_path):
    result = subprocess.run(
        [installed, "demo", "--check"], cwd=tmp_path, capture_output=True, text=True
    )
    assert result.returncode == 0, result.stdout + result.stderr
    passed = re.findall(r"^ok +(\w+):", result.stdout, re.MULTILINE)
    assert passed == ["dns", "dnsconfig", "egress", "firewall", "nodelocaldns"]


def test_the_readme_session_gives_the_output_that_it_shows(installed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    session = re.search(r"```console\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1]
    steps = re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", session, re.MULTILINE)
    assert len(steps) >= 5
    demo = Process([installed, "demo"], tmp_path / "demo.log")
    try:
        demo.wait_until(lambda: "Ctrl-C" in demo.log.read_text())
        tour = demo.log.read_text()
        export, port = re.search(r"export .*", tour)[0], re.search(r"-p \d+", tour)[0]
        for command, output in steps:
            script = f"{export} HOME={tmp_path}\n{command.replace('-p 1053', port)}"
            eventually_equal(lambda script=script: subprocess.getoutput(script), output.strip())
    finally:
        assert demo.stop(grace=30) == 0
