"""The types of the parsed flags say what click really gives each command."""

import inspect
from types import UnionType
from typing import Literal, Union, Unpack, get_args, get_origin, get_type_hints

import click
import pytest

from api.meta import Key
from dataplane.dns.forward import forwarding
from dataplane.nft.model import failsafes, rules
from netsteward.cli import main
from netsteward.process.roles import AGENT, RUN

ONLY_FOR_MYPY = {"Key": Key, **vars(forwarding), **vars(failsafes), **vars(rules)}
OF_ROLES = [*RUN.parser.params, *AGENT.parser.params]


def commands(group):
    for name in group.list_commands(None):
        command = group.get_command(None, name)
        yield from commands(command) if isinstance(command, click.Group) else [command]


def declared(command):
    """The type of each flag that the command's function takes."""
    types = {}
    for name, parameter in inspect.signature(command.callback).parameters.items():
        if parameter.kind is parameter.VAR_KEYWORD:
            assert get_origin(parameter.annotation) is Unpack
            types |= get_type_hints(get_args(parameter.annotation)[0], localns=ONLY_FOR_MYPY)
        else:
            types[name] = parameter.annotation
    return types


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


@pytest.mark.parametrize("command", list(commands(main)), ids=lambda command: command.name)
def test_each_flag_is_declared_with_the_type_of_its_default(command):
    types, options = declared(command), {option.name: option for option in command.params}
    assert types.keys() <= options.keys()
    undeclared = [options[name] for name in options.keys() - types.keys()]
    if command.name in ("run", "agent"):
        assert not undeclared
    assert all(option in OF_ROLES for option in undeclared)

    defaults = command.make_context(command.name, [], resilient_parsing=True).params
    for name, type_ in types.items():
        assert options[name].required or fits(defaults[name], type_), name
