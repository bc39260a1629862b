"""The Python names that the manual promises are those that it shows, and they work."""

import ast
import importlib
import re

import yaml

from tests.support import released
from tests.support.install import PROJECT, documented
from tests.support.recipe import WithGreeting

IN_PROSE = {
    ("api.dnsconfig", "DnsConfig"),
    ("api.dnsconfig", "InvalidConfig"),
    ("api.dnsconfig", "parse_config"),
    ("controllers.dnsconfig.controller", "once"),
    ("controllers.dnsconfig.source", "Source"),
    ("manager.runtime.channel", "Channel"),
    ("manager.runtime.declaration", "Task"),
}


def promised():
    page = (PROJECT / "docs/architecture.md").read_text()
    table = page.partition("## Names for outside use")[2].partition("\n## ")[0]
    rows = re.findall(r"^\| `([\w.]+)` \| (.*) \|$", table, re.MULTILINE)
    return {(module, name) for module, names in rows for name in re.findall(r"\w+", names)}


def imported_by_the_recipe(project):
    code = "\n".join(documented("Adding a controller", "python", "architecture.md", project))
    return {
        (node.module, each.name)
        for node in ast.parse(code).body
        if isinstance(node, ast.ImportFrom) and node.module.startswith(("api.", "manager."))
        for each in node.names
    }


def test_the_list_is_exactly_what_the_manual_shows_and_each_name_exists():
    assert promised() == imported_by_the_recipe(PROJECT) | IN_PROSE
    for module, name in promised():
        assert hasattr(importlib.import_module(module), name), f"{module}.{name}"


def test_a_controller_from_the_released_recipe_is_still_found(tmp_path):
    assert imported_by_the_recipe(released.tree()) <= promised()
    project = WithGreeting(tmp_path, manual=released.tree())
    printed = project.netsteward("manifests", "--controllers=greeting")
    names = {each["metadata"]["name"] for each in yaml.safe_load_all(printed)}
    assert {"greetings.netsteward.dev", "netsteward-greeting"} <= names
