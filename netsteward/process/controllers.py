"""Finds the manager's controllers, and builds the enabled ones.

A package under `controllers/` with a `declaration` module is a controller. Its `settings` module is
always imported, and its declaration only when it is built, so a disabled one costs nothing.
"""

from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

import controllers
from manager.settings import ManagerSettings

if TYPE_CHECKING:
    from manager.runtime.declaration import Controller

_OTHER_ROLES = {"agent", "relay"}


def _packages_with(module: str) -> list[str]:
    found = Path(controllers.__file__).parent.glob(f"*/{module}.py")
    return sorted({path.parent.name for path in found} - _OTHER_ROLES)


CONTROLLER_NAMES = tuple(_packages_with("declaration"))


def modules_named(module: str) -> Iterator[ModuleType]:
    """Imports the module of this name from each controller that has one."""
    return (import_module(f"controllers.{name}.{module}") for name in _packages_with(module))


def settings_classes() -> Iterator[type[ManagerSettings]]:
    """The class of each controller that has flags."""
    for module in modules_named("settings"):
        yield from (
            it for it in ManagerSettings.__subclasses__() if it.__module__ == module.__name__
        )


def select_controllers(text: str) -> tuple[str, ...]:
    """Reads `dns,egress` or `*,-egress`, as kube-controller-manager does."""
    words = [word.strip() for word in text.split(",") if word.strip()]
    for word in words:
        if word != "*" and word.removeprefix("-") not in CONTROLLER_NAMES:
            raise ValueError(
                f"no controller is named {word!r}; there are {', '.join(CONTROLLER_NAMES)}"
            )
    chosen = tuple(
        name
        for name in CONTROLLER_NAMES
        if f"-{name}" not in words and (name in words or "*" in words)
    )
    if not chosen:
        raise ValueError(f"{text!r} enables no controller; to leave one out, write '*,-egress'")
    return _with_needed(chosen)


def build_controllers(settings: ManagerSettings) -> list["Controller"]:
    """Declares the enabled controllers. `settings` has the flags of them all."""
    from manager.runtime.declaration import Shared

    shared = Shared()
    modules = (
        import_module(f"controllers.{it}.declaration") for it in _with_needed(settings.controllers)
    )
    return [getattr(it, "CONTROLLER", None) or it.declare(settings, shared) for it in modules]


def _with_needed(names: tuple[str, ...]) -> tuple[str, ...]:
    """Adds dnsconfig to dns, which would otherwise send stub domains' names to the upstreams."""
    return tuple(sorted({*names, "dnsconfig"})) if "dns" in names else names
