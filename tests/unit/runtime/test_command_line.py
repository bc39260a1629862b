import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from netsteward.cli import main
from netsteward.demo.process import netsteward
from netsteward.process.controllers import select_controllers
from netsteward.process.roles import RUN


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("*", "dns dnsconfig egress firewall nodelocaldns"),
        ("*,-egress", "dns dnsconfig firewall nodelocaldns"),
        ("firewall, dns,", "dns dnsconfig firewall"),
        ("*,-dnsconfig,-egress", "dns dnsconfig firewall nodelocaldns"),
    ],
)
def test_controllers_are_selected_as_in_kube_controller_manager(text, names):
    assert select_controllers(text) == tuple(names.split())


@pytest.mark.parametrize(
    ("argument", "name", "value"),
    [
        ("--leader-elect=false", "leader_elect", False),
        ("--leader-elect=True", "leader_elect", True),
        ("--no-leader-elect", "leader_elect", False),
        ("--leader-elect-lease-duration=1m30.5s", "leader_elect_lease_duration", 90.5),
        ("--metrics-bind-address=0", "metrics_bind_address", None),
        ("--metrics-bind-address=[::1]:9", "metrics_bind_address", ("::1", 9)),
        ("--health-probe-bind-address=:9", "health_probe_bind_address", ("", 9)),
    ],
)
def test_values_are_read_as_go_programs_read_them(argument, name, value):
    assert getattr(RUN.parse([argument]), name) == value


@pytest.mark.parametrize(
    "argument",
    [
        "--controllers=dnss",
        "--controllers=-egress",
        "--leader-elect=maybe",
        "--leader-elect-lease-duration=15",
        "--leader-elect-lease-duration=5s",
        "--leader-elect-retry-period=0",
        "--leader-elect-resource-namespace=Kube/System",
        "--metrics-bind-address=8080",
        "--metrics-bind-address=:70000",
        "--log-format=xml",
    ],
)
def test_wrong_usage_exits_2_and_names_the_flag(argument):
    result = CliRunner().invoke(main, ["run", "--kubeconfig=/nonexistent", argument])
    assert result.exit_code == 2
    assert argument.partition("=")[0] in result.stderr


@pytest.mark.parametrize("content", [None, "", "{not: [yaml", "kind: Config"])
def test_an_unusable_kubeconfig_is_one_line(tmp_path, content):
    path = tmp_path / "config"
    if content is not None:
        path.write_text(content)
    command = netsteward("run", "--controllers=firewall", f"--kubeconfig={path}")
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 1
    (line,) = result.stderr.splitlines()
    assert line.startswith(f"Error: cannot load credentials from {path}: ")


def test_help_imports_nothing_heavy():
    probe = (
        "import sys; from netsteward.cli import main; main(['--help'], standalone_mode=False);"
        "sys.exit(str({'kubernetes', 'kopf', 'aiohttp', 'rattler'} & set(sys.modules)))"
    )
    result = subprocess.run([sys.executable, "-c", probe], capture_output=True, text=True)
    assert result.stderr.strip() == "set()"


@pytest.mark.parametrize(
    "role", ["run", "agent --node-name=a", "forward --configmap-name=a --configmap-namespace=a"]
)
def test_sigterm_during_the_imports_exits_0(role):
    script = (
        "import signal, sys; from netsteward.cli import main;"
        "sys.addaudithook(lambda event, what: event == 'import' and what[0] == 'aiohttp'"
        " and signal.raise_signal(signal.SIGTERM)); main()"
    )
    command = [sys.executable, "-c", script, *role.split(), "--kubeconfig=/nonexistent"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")


def log_of(form):
    script = (
        f"from manager import logs; logs.configure('info', '{form}'); import logging, structlog;"
        r"text = 'a\nb\x1b[2J'; structlog.get_logger().info(text, name=text); logging.error(text)"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    return result.stderr.splitlines()


def test_text_from_users_cannot_forge_a_log_line():
    ours, theirs = log_of("text")
    assert ours.count(r"a\nb\x1b[2J") == 2
    assert theirs.endswith(r"a\nb\x1b[2J")
    assert [json.loads(line)["message"] for line in log_of("json")] == ["a\nb\x1b[2J"] * 2
