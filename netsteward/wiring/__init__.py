"""Finds the controllers, and builds the enabled ones from the flags.

A controller that needs flags has a module of its name here, with `FLAGS` and a `build`. Any other
needs only a `CONTROLLER` in `controllers/<name>/declaration.py`. A controller is imported when it
is built, so that `--help` and disabled controllers cost nothing.
"""

import pkgutil
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

import click

import controllers
from manager.flag_types import Parsed
from netsteward.settings import RunFlags

if TYPE_CHECKING:
    from manager.runtime.declaration import Controller

_BUILT_WITH = {"dnsconfig": "dns"}  # they share a channel, so one module wires up both


def _wiring_modules() -> dict[str, ModuleType]:
    names = [module.name for module in pkgutil.iter_modules(__path__)]
    return {name: import_module(f"{__name__}.{_BUILT_WITH.get(name, name)}") for name in names}


def _self_declared() -> Iterator[str]:
    """Looks at the files only, and imports no controller."""
    for package in Path(controllers.__file__).parent.iterdir():
        if any(module.name == "declaration" for module in pkgutil.iter_modules([str(package)])):
            yield package.name


_WIRING = _wiring_modules()
NAMES = tuple(sorted({*_WIRING, *_self_declared()}))


def select(text: str) -> tuple[str, ...]:
    """Reads `dns,egress` or `*,-egress`, as kube-controller-manager does."""
    words = [word.strip() for word in text.split(",") if word.strip()]
    for word in words:
        if word != "*" and word.removeprefix("-") not in NAMES:
            raise ValueError(f"no controller is named {word!r}; there are {', '.join(NAMES)}")
    chosen = tuple(
        name for name in NAMES if f"-{name}" not in words and (name in words or "*" in words)
    )
    if not chosen:
        raise ValueError(f"{text!r} enables no controller; to leave one out, write '*,-egress'")
    return _with_needed(chosen)


def _with_needed(names: tuple[str, ...]) -> tuple[str, ...]:
    """DNS without its ConfigMap would send the names of stub domains to the upstreams."""
    return tuple(sorted({*names, "dnsconfig"})) if "dns" in names else names


CONTROLLERS_FLAG = click.Option(
    ["--controllers"],
    type=Parsed("names", select),
    default="*",
    help=f"Which of {', '.join(NAMES)} to enable. '*,-egress' means all but one. "
    "dns always brings dnsconfig.",
)
FLAGS: list[click.Parameter] = [
    flag for module in dict.fromkeys(_WIRING.values()) for flag in module.FLAGS
]


def build(flags: RunFlags) -> list["Controller"]:
    """The enabled controllers."""
    enabled = _with_needed(flags["controllers"])
    modules = dict.fromkeys(_WIRING[name] for name in enabled if name in _WIRING)
    built = [controller for module in modules for controller in module.build(flags)]
    for name in enabled:
        if name not in _WIRING:
            built.append(import_module(f"controllers.{name}.declaration").CONTROLLER)
    return [controller for controller in built if controller.name in enabled]
