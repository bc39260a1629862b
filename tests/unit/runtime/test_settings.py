"""The types of the settings' fields say what click really gives each command."""

import dataclasses
from types import UnionType
from typing import Literal, Union, get_args, get_origin, get_type_hints

import click
import pytest

from manager.flags import Settings, flag, options_of
from netsteward.cli import main
from netsteward.process.roles import RUN


def subclasses(base):
    for name in main.list_commands(None):
        main.get_command(None, name)  # which imports its settings
    return {it for each in base.__subclasses__() for it in (each, *subclasses(each))}


def fits(value, type_):
    origin, parts = get_origin(type_), get_args(type_)
    if origin in (Union, UnionType):
        return any(fits(value, part) for part in parts)
    if origin is Literal:
        return value in parts
    if origin is None:
        return isinstance(value, type_)
    if not isinstance(value, origin):
        return False
    if origin is list or parts[-1] is ...:
        return all(fits(item, parts[0]) for item in value)
    return len(value) == len(parts) and all(map(fits, value, parts))


@pytest.mark.parametrize("settings", sorted(subclasses(Settings), key=repr))
def test_each_flag_is_declared_with_the_type_of_its_default(settings):
    command, types = click.Command("any", params=options_of(settings)), get_type_hints(settings)
    defaults = command.make_context("any", [], resilient_parsing=True).params
    for option in command.params:
        assert option.required or fits(defaults[option.name], types[option.name]), option.name


def test_settings_are_frozen_and_take_exactly_their_fields():
    class Example(Settings):
        needed: int
        plain: int = 2
        flagged: int = flag("A number.", "3", click.INT)

    made = Example(needed=1)
    assert dataclasses.astuple(dataclasses.replace(made, plain=4)) == (1, 4, 3)
    with pytest.raises(dataclasses.FrozenInstanceError):
        made.plain = 4
    with pytest.raises(TypeError, match="needs needed"):
        Example()
    with pytest.raises(TypeError, match="has no other"):
        Example(needed=1, other=2)


def test_settings_with_equal_values_are_equal():
    assert RUN.parse(["--cluster-domain=cluster.local"]) == RUN.parse([])
    assert RUN.parse(["--cluster-domain=corp.example"]) != RUN.parse([])
