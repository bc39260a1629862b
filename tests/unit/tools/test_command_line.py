"""What holds for every command, seen from outside the process."""

import os
import pty
import socket
import subprocess
import sys
from pathlib import Path

import click
import pytest
import yaml

from netsteward.cli import main
from tests.support.tools import firewall, rule, tool

PROGRAM = Path(sys.executable).with_name("netsteward")
HEAVY = {"aiohttp", "kubernetes", "kopf", "dnslib", "prometheus_client", "structlog", "rich"}
HEAVY |= {"asyncio", "ssl"}
FIREWALL = yaml.safe_dump(firewall("a"))
WITH_A_CLUSTER = [
    "status",
    "check --diff -",
    "explain dns web",
    "explain connection a/b web:80",
    "explain packet --node a --from ::1 --port 1",
    "dns compare --server 127.0.0.1:1 --server 127.0.0.1:2",
]


def command_paths(command=main, path=()):
    yield " ".join(path)
    if isinstance(command, click.Group):
        context = click.Context(command)
        for name in command.list_commands(context):
            yield from command_paths(command.get_command(context, name), (*path, name))


def execute(*command, stdin="", **env):
    return subprocess.run(
        command, input=stdin, env=os.environ | env, capture_output=True, text=True, check=True
    )


@pytest.mark.parametrize("path", list(command_paths()))
def test_each_help_has_an_example(path):
    _, found, example = tool(*path.split(), "--help").stdout.partition("Example")
    assert found
    assert f"netsteward {path}".strip() in " ".join(example.split())


@pytest.mark.parametrize(
    ("command", "stdin"),
    [("--help", ""), ("--version", ""), ("check -", FIREWALL), ("dns import -", ". {\n}")],
)
def test_light_commands_import_nothing_heavy(command, stdin):
    log = execute(PROGRAM, *command.split(), stdin=stdin, PYTHONPROFILEIMPORTTIME="1").stderr
    imported = {line.rpartition("|")[2].strip() for line in log.splitlines()}
    assert "click" in imported
    assert not imported & HEAVY


@pytest.mark.parametrize("command", WITH_A_CLUSTER)
@pytest.mark.parametrize("state", ["refusing", "silent", "not configured"])
def test_a_cluster_that_cannot_be_reached_is_one_line(tmp_path, command, state):
    with socket.socket() as server:
        server.bind(("127.0.0.1", 0))
        if state == "silent":
            server.listen()
        url = f"https://127.0.0.1:{server.getsockname()[1]}"
        kubeconfig = {
            "clusters": [{"name": "a", "cluster": {"server": url}}],
            "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
            "users": [{"name": "a", "user": {"token": "a"}}],
            "current-context": "a",
        }
        if state != "not configured":
            (tmp_path / "config").write_text(yaml.safe_dump(kubeconfig))
        flags = f"--kubeconfig={tmp_path / 'config'}", "--request-timeout=50ms"
        result = tool(*command.split(), *flags, stdin=FIREWALL, code=1)
    (line,) = result.output.splitlines()
    cause = "no such file" if state == "not configured" else f"cannot reach the API server at {url}"
    assert cause in line


@pytest.mark.parametrize(
    ("command", "flag"),
    [
        ("status -o yaml", "-o"),
        ("explain packet --node a --port 1", "--from"),
        ("explain packet --node a --from ::1", "--port"),
        ("explain packet --node a --from 10.0.0.0/8 --port 1", "--from"),
        ("explain packet --node a --from ::1 --to 10.0.0.1 --port 1", "--to"),
        ("explain packet --node a --from ::1 --protocol ICMP", "--protocol"),
        ("explain connection pod web:80", "NAMESPACE/POD"),
        *(
            (f"explain connection a/b {to}", "HOST:PORT")
            for to in ("web", "http://web:80", "::1:80", "10.0.0.300:80", "web:0", "a..b:80")
        ),
        ("explain dns a..b", "NAME"),
        ("explain dns web BOGUS", "TYPE"),
        ("dns compare --server 127.0.0.1", "--server"),
        ("dns compare --server 127.0.0.1:0 --server ::1", "--server"),
    ],
)
def test_wrong_usage_exits_2_and_names_the_flag(command, flag):
    assert flag in tool(*command.split(), code=2).stderr.splitlines()[-1]


def test_bash_completes_commands_flags_and_values():
    script = """
        eval "$(_NETSTEWARD_COMPLETE=bash_source netsteward)"
        try() {
            COMP_WORDS=(netsteward "$@") COMP_CWORD=$# COMPREPLY=()
            _netsteward_completion netsteward
            echo "${COMPREPLY[@]}"
        }
        try ex; try explain p; try check --dif; try status -o j
    """
    result = execute("bash", "-c", script, PATH=f"{PROGRAM.parent}:{os.environ['PATH']}")
    assert result.stdout.splitlines() == ["explain", "packet", "--diff", "json"]


def test_a_terminal_gets_a_styled_table_in_which_brackets_stay_text():
    ours, theirs = pty.openpty()
    text = yaml.safe_dump(firewall("a", rule("a", "[red]x[/red]")))
    env = {"TERM": "xterm", "COLUMNS": "200"}
    subprocess.run([PROGRAM, "check", "-"], input=text.encode(), stdout=theirs, env=env)
    os.close(theirs)
    with os.fdopen(ours, "rb") as terminal:
        shown = terminal.readline() + terminal.readline()
    assert b"\x1b[1mFILE" in shown
    assert b"'[red]x[/red]' is not one of" in shown
