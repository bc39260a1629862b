"""The two ways to install, and the steps of docs/install.md as a user would run them."""

import contextlib
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import yaml
from click.testing import CliRunner

from netsteward.cli import main
from netsteward.demo import binaries
from netsteward.install.bundle import DEFAULT_IMAGE

PROJECT = Path(__file__).parents[2]
CONFIG = PROJECT / "config"


def make(*arguments, folder=PROJECT):
    """What make prints, when it uses the tests' own environment as it is."""
    command = ["make", "-s", "--old-file=.venv/installed", f"BIN={Path(sys.executable).parent}"]
    result = subprocess.run([*command, *arguments], cwd=folder, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def manifests(*arguments):
    result = CliRunner().invoke(main, ["manifests", *arguments], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return by_identity(result.stdout)


def by_identity(text):
    """The objects in YAML text, by kind, namespace and name."""
    objects = list(yaml.load_all(text, yaml.CSafeLoader))
    found = {
        (each["kind"], each["metadata"].get("namespace"), each["metadata"]["name"]): each
        for each in objects
    }
    assert len(found) == len(objects), "two objects have one name"
    return found


def kustomized(folder):
    kubectl = binaries.fetch(*binaries.CONTROL_PLANE) / "kubectl"
    result = subprocess.run([kubectl, "kustomize", folder], capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    return by_identity(result.stdout)


def overlay(folder, *components, config=CONFIG, **fields):
    """Makes `folder` an overlay of config/default."""
    (folder / "config").symlink_to(config)
    kustomization = {
        "resources": ["config/default"],
        "components": [f"config/components/{name}" for name in components],
    }
    (folder / "kustomization.yaml").write_text(json.dumps(kustomization | fields))
    return folder


def alert_groups():
    rules = yaml.safe_load((CONFIG / "components/monitoring/alerts.yaml").read_text())
    return {group["name"]: group["rules"] for group in rules["spec"]["groups"]}


def selectors(query):
    """The metrics that a PromQL query names, each with its label matchers."""
    bare = re.sub(r"\bby \(.*?\)|\[.*?\]", "", query)
    return set(re.findall(r"\b[a-z]\w+\b(?!\s*\()(?:\{.*?\})?", bare))


def documented(heading, language, page="install.md", project=PROJECT):
    """The code blocks in one section of a page under docs/."""
    page = (project / "docs" / page).read_text()
    section = re.search(rf"^##+ {heading}\n(.*?)(?=^##|\Z)", page, re.MULTILINE | re.DOTALL)[1]
    return re.findall(rf"```{language}\n(.*?)```", section, re.DOTALL)


def follow(cluster, heading, page="install.md", block=0, programs=(), folder=PROJECT):
    """Runs one of a section's shell blocks."""
    return run_shell(cluster, documented(heading, "sh", page)[block], programs, folder)


def run_shell(cluster, commands, programs=(), folder=PROJECT):
    """Returns what commands print against the cluster, with `programs` in their PATH."""
    plane = cluster.plane
    path = [plane.bin, Path(sys.executable).parent, *programs, os.defpath]
    env = {
        "PATH": os.pathsep.join(map(str, path)),
        "KUBECONFIG": str(plane.kubeconfig),
        "HOME": str(plane.folder),
        "IMAGE": DEFAULT_IMAGE,
    }
    command = ["bash", "-exo", "pipefail", "-c", commands]
    with getattr(cluster, "network", contextlib.nullcontext)():  # the real node has its own
        result = subprocess.run(command, env=env, cwd=folder, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout
