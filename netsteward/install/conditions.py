"""Under which flags an install has each CRD and each right. No I/O.

Helm cannot run the controllers' declarations. So they are run here, under every choice of
controllers and of the flags that matter, and each result is given the conditions for it.
"""

import itertools
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import replace
from typing import TypeVar

import click

from api.meta import Json
from netsteward.process.controllers import CONTROLLER_NAMES
from netsteward.process.roles import RUN, RunSettings

T = TypeVar("T", bound=Hashable)

Choice = dict[str, str]
"""Values by flag, as they are typed. A controller is `controller:NAME`, and true or false."""


def conditions(
    base: RunSettings, derive: Callable[[RunSettings], list[T]]
) -> dict[T, list[Choice]]:
    """Each thing that `derive` can give. It gives it exactly where one of its choices is met."""
    usual = set(derive(base))

    values = {
        name: each
        for name, each in _switches()
        if any(set(derive(replace(base, **change))) != usual for change in each.values())
    }
    choices: list[Choice] = []
    given_under: dict[T, set[int]] = defaultdict(set)
    for enabled in _sets_of_controllers():
        for typed in itertools.product(*values.values()):
            switched = dict(zip(values, typed, strict=True))
            flags = replace(base, controllers=enabled)
            for name, value in switched.items():
                flags = replace(flags, **values[name][value])
            for thing in derive(flags):
                given_under[thing].add(len(choices))
            running = {f"controller:{name}": _typed(name in enabled) for name in CONTROLLER_NAMES}
            choices.append(running | switched)
    return {thing: _shortest(choices, places) for thing, places in given_under.items()}


def flag_name(option: click.Parameter) -> str:
    return option.opts[0].removeprefix("--")


def is_switch(option: click.Parameter) -> bool:
    return isinstance(option, click.Option) and option.is_flag


def typed_default(option: click.Parameter) -> str:
    default = option.to_info_dict()["default"]
    return "" if default is None or callable(default) else _typed(default)


def _typed(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _switches() -> Iterator[tuple[str, Mapping[str, Json]]]:
    """Each flag that has few values, with what each of them parses to."""
    for option in RUN.parser.params:
        name, key = flag_name(option), str(option.name)
        if isinstance(option.type, click.Choice):
            yield name, {str(each): {key: each} for each in option.type.choices}
        elif is_switch(option):
            yield name, {"false": {key: False}, "true": {key: True}}


def _sets_of_controllers() -> Iterator[tuple[str, ...]]:
    for size in range(1, len(CONTROLLER_NAMES) + 1):
        yield from itertools.combinations(CONTROLLER_NAMES, size)


def _shortest(choices: list[Choice], holding: set[int]) -> list[Choice]:
    """Partial choices that are met by those at the places in `holding`, and by no other."""
    others = [choice for place, choice in enumerate(choices) if place not in holding]
    found: list[Choice] = []
    for choice in (choices[place] for place in sorted(holding)):
        if any(each.items() <= choice.items() for each in found):
            continue
        # What is off goes first: "dns is on" reads better than "all the others are off".
        for name, _ in sorted(choice.items(), key=lambda pair: pair[1] != "false"):
            without = {key: value for key, value in choice.items() if key != name}
            if not any(without.items() <= other.items() for other in others):
                choice = without
        found.append(choice)
    return found
