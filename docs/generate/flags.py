"""The flag reference, from the click commands."""

import inspect
import re

import click

from docs.generate.markdown import code, contents, prose, table
from netsteward.cli import main


def page():
    commands = list(_commands(click.Context(main, info_name="netsteward")))
    yield "# Commands and flags"
    yield (
        "Durations are written as in Go: `500ms`, `15s`, `1m30s`. Wrong usage exits 2 and names "
        "the flag. `netsteward --version` prints the version, and each command has `--help`."
    )
    yield contents(context.command_path for context in commands)
    for context in commands:
        yield from _section(context)


def _commands(context):
    group = context.command
    for name in group.list_commands(context):
        inner = click.Context(group.get_command(context, name), context, name)
        if isinstance(inner.command, click.Group):
            yield from _commands(inner)
        elif not inner.command.hidden:
            yield inner


def _section(context):
    command = context.command
    yield f"## {context.command_path}"
    yield code(" ".join([context.command_path, *command.collect_usage_pieces(context)]))
    for paragraph in inspect.cleandoc(command.help).split("\n\n"):
        yield _verbatim(paragraph) if paragraph.startswith("\b") else prose(paragraph)
    options = [each for each in command.params if isinstance(each, click.Option)]
    if rows := [_row(option, context) for option in options if not option.hidden]:
        yield table(["Flag", "Value", "Default", "Meaning"], rows)
    if command.epilog:
        yield _verbatim(command.epilog)


def _verbatim(text):
    return "```text\n" + text.replace("\b\n", "") + "\n```"


def _row(option, context):
    names = ", ".join(map(code, [*option.opts, *option.secondary_opts]))
    value = "" if option.is_flag else option.make_metavar(context)
    value = re.sub(r"^\[(.*)\]$", r"\1", value)  # click puts choices in brackets
    return [names, code(value), _default(option), prose(option.help)]


def _default(option):
    default = option.to_info_dict()["default"]
    if option.required:
        return "required"
    if isinstance(option.show_default, str):
        return prose(option.show_default)
    if option.is_flag:
        return "on" if default is True else "off"
    return "" if default in (None, ()) or callable(default) else code(default)
