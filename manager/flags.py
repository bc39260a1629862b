"""Turns a typed settings class into command-line flags: the field `dns_ttl` is `--dns-ttl`."""

import dataclasses
import inspect
from collections.abc import Iterator
from typing import Any, Literal, dataclass_transform, get_args, get_origin

import click


@dataclass_transform(kw_only_default=True, frozen_default=True)
class Settings:
    """Parsed flags. A subclass is a frozen dataclass, in which `flag` declares a field.

    A field without `flag` receives the flag of that name that another class declares.
    """

    def __init_subclass__(cls) -> None:
        # Generated methods would be compiled for every class, at each start of a command.
        dataclasses.dataclass(init=False, repr=False, eq=False, kw_only=True)(cls)

    def __init__(self: Any, **values: Any) -> None:
        for field in dataclasses.fields(self):
            if field.name in values:
                vars(self)[field.name] = values.pop(field.name)
            elif callable(field.default_factory):
                vars(self)[field.name] = field.default_factory()
            elif field.default is not dataclasses.MISSING:
                vars(self)[field.name] = field.default
            else:
                raise TypeError(f"{type(self).__name__} needs {field.name}")
        if values:
            raise TypeError(f"{type(self).__name__} has no {', '.join(values)}")

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and vars(other) == vars(self)

    def __hash__(self) -> int:
        return hash(tuple(vars(self).values()))

    def __setattr__(self, name: str, value: object) -> None:
        raise dataclasses.FrozenInstanceError(name)

    def check(self) -> None:
        """Raises ValueError if flags contradict each other. Each base class's is called too."""


def flag(
    help: str, default: object = None, type: "click.ParamType[Any] | None" = None, **more: Any
) -> Any:
    """Declares a flag. `default` is as a user would type it, and `more` is for `click.Option`.

    A `bool` field is a switch and a `Literal` one a choice; neither needs a `type`. `names`
    lists the flag's spellings, where they are not just the field's name.
    """

    def parsed_default() -> object:
        value = default() if callable(default) else default
        return () if more.get("multiple") else type(value) if type else value

    option = {"help": help, "type": type, **more}
    if default is not None:
        option["default"] = default
    return dataclasses.field(default_factory=parsed_default, metadata=option)


def switch(help: str) -> Any:
    """Declares a flag that is off unless it is given, and has no `--no-` form."""
    return flag(help, False, is_flag=True)


def argument(type: "click.ParamType[Any]", **more: Any) -> Any:
    """Declares a positional argument. `more` is for `click.Argument`."""
    return dataclasses.field(metadata={"type": type, **more})


def options_of(settings: type[Settings]) -> list[click.Parameter]:
    """The flags that a class and its bases declare."""
    return [_option(field) for each in settings.__mro__ for field in _declared(each)]


def check(settings: Settings) -> None:
    """Raises click.UsageError if the `check` of any of its classes fails."""
    try:
        for each in type(settings).__mro__:
            if own := vars(each).get("check"):
                own(settings)
    except ValueError as error:
        raise click.UsageError(str(error)) from error


def _declared(settings: Any) -> Iterator[dataclasses.Field[Any]]:
    for name in inspect.get_annotations(settings):
        if (field := settings.__dataclass_fields__[name]).metadata:
            yield field


def _option(field: dataclasses.Field[Any]) -> click.Parameter:
    name, option = field.name.replace("_", "-"), dict(field.metadata)
    if "help" not in option:
        return click.Argument([field.name], **option)
    if get_origin(field.type) is Literal:
        option["type"] = option["type"] or click.Choice(get_args(field.type))
    has_opposite = field.type is bool and not option.get("is_flag")
    names = option.pop("names", [f"--{name}/--no-{name}" if has_opposite else f"--{name}"])
    return click.Option([*names, field.name], **option)
