"""The generated part of the Helm chart: the install as data, which its templates read.

`<word>` stands for a value that only the templates know: a namespace, or what a flag says.
"""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import click
import yaml

from api.meta import Json
from api.versions import OLDEST
from netsteward import __version__
from netsteward.install import DEFAULT_NAMESPACE
from netsteward.install.bundle import FIXED_AGENT_FLAGS, Install, guard_of, resources
from netsteward.install.conditions import conditions, flag_name, is_switch, typed_default
from netsteward.install.rbac import manager_rbac
from netsteward.install.workload import NAME
from netsteward.install.yaml_text import dump
from netsteward.process.controllers import CONTROLLER_NAMES
from netsteward.process.roles import AGENT, RUN, RunSettings

HEADER = "# Generated for the chart by `make generate`. Do not edit.\n"
_HOME = "namespace-of-the-release"


class _Rule(NamedTuple):
    role: str
    namespace: str
    group: str
    resource: str
    names: tuple[str, ...]
    verb: str


def wanted_files(config: Path) -> dict[str, str]:
    """Text by path below config/chart."""
    # The templates add the lame-duck period to the time that a pod has to stop.
    install = Install(namespace=_HOME, run_arguments=("--dns-lameduck=0",))
    data: dict[str, Json] = {
        "flags": {
            "controllers": list(CONTROLLER_NAMES),
            "run": _flags(RUN.parser),
            "agent": _flags(AGENT.parser),
            "fixedForAgent": list(FIXED_AGENT_FLAGS),
            "oldest": OLDEST,
        },
        "crds": {"items": list(_of_resources(install, install.crds()))},
        "teams": {"items": list(_of_resources(install, install.team_roles()))},
        "rights": {"items": list(_rights(install))},
        "policies": {"items": install.policies()},
        "guard": {"items": guard_of(("<dns-namespace>", "<dns-service>"), "<dns-labels>", _HOME)},
        "home": {"items": install.home()},
        "manager": {"items": install.manager()},
        "agent": {"items": install.agent(with_arguments=False)},  # the templates add them
        "monitoring": {"items": list(_monitoring(config / "components/monitoring"))},
    }
    files = {"Chart.yaml": _chart()} | {f"generated/{key}.yaml": data[key] for key in data}
    return {name: HEADER + _with_placeholders(dump([body])) for name, body in files.items()}


def _chart() -> Json:
    return {
        "apiVersion": "v2",
        "name": NAME,
        "description": "Cluster DNS, egress, node firewalls and node-local DNS, in one process",
        "type": "application",
        "version": __version__,
        "appVersion": __version__,
    }


def _with_placeholders(text: str) -> str:
    return text.replace(f"{_HOME}-agent", "<agent-namespace>").replace(_HOME, "<namespace>")


def _flags(command: click.Command) -> Json:
    return {
        flag_name(option): {"default": typed_default(option), "switch": is_switch(option)}
        for option in command.params
    }


def _of_resources(install: Install, objects: list[Json]) -> Iterator[Json]:
    """Gives each CRD or team role the conditions under which its resource is served."""
    needed = conditions(install.flags, lambda flags: [it.kind.resource for it in resources(flags)])
    for each in objects:
        resource = each["metadata"]["name"]
        for rule in each.get("rules", ()):
            resource = f"{rule['resources'][0]}.{rule['apiGroups'][0]}"
        yield {"when": needed[resource], "object": each}


def _rights(install: Install) -> Iterator[Json]:
    def rules(flags: RunSettings) -> list[_Rule]:
        return [
            _Rule(
                role["metadata"]["name"],
                role["metadata"].get("namespace", ""),
                rule["apiGroups"][0],
                rule["resources"][0],
                tuple(rule.get("resourceNames", ())),
                verb,
            )
            for role in manager_rbac(flags, NAME, DEFAULT_NAMESPACE)
            for rule in role.get("rules", ())
            for verb in rule["verbs"]
        ]

    rows: dict[str, Json] = {}
    for rule, when in sorted(
        conditions(replace(install.flags, **_placeholders(install.flags)), rules).items()
    ):
        row = {**rule._asdict(), "names": list(rule.names), "when": when}
        verb = row.pop("verb")
        rows.setdefault(repr(row), row | {"verbs": []})["verbs"].append(verb)
    yield from rows.values()


def _placeholders(flags: RunSettings) -> Json:
    """Placeholders for the flags that name a namespace or an object, as rights then do too."""
    placeholders: Json = {}
    for option in RUN.parser.params:
        name = flag_name(option)
        if not getattr(flags, str(option.name)):  # setting it may need other flags
            continue
        if option.type.name in ("name", "namespace"):
            placeholders[str(option.name)] = f"<{name}>"
        elif option.type.name == "namespace/name":
            placeholders[str(option.name)] = f"<{name}:dir>", f"<{name}:base>"
    return placeholders


def _monitoring(folder: Path) -> Iterator[Json]:
    def read(name: str) -> str:
        text = (folder / name).read_text(encoding="utf-8")
        agents = text.replace(f"[{NAME}-agent]", "[<agent-namespace>]")
        return agents.replace(DEFAULT_NAMESPACE, "<namespace>")

    component = yaml.safe_load(read("kustomization.yaml"))
    for name in component["resources"]:
        yield from yaml.safe_load_all(read(name))
    for made in component["configMapGenerator"]:
        metadata = {key: made[key] for key in ("name", "namespace")}
        files = dict(each.split("=") for each in made["files"])
        yield {
            "apiVersion": "v1",
            "kind": "ConfigMap",
            "metadata": metadata | {"labels": made["options"]["labels"]},
            "data": {key: read(name) for key, name in files.items()},
        }
