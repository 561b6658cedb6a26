"""Putting the options that `outframe.options` declares on the command line."""

import inspect
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer

from outframe.common.errors import InputError
from outframe.options import Framing, Options, Removal
from outframe.options.base import Option

_Command = TypeVar("_Command", bound=Callable[..., None])


def output_option(text: str, metavar: str = "OUTPUT") -> Any:
    return typer.Option("--output", "-o", metavar=metavar, help=text)


def _typer_option(option: Option, default: object = None) -> Any:
    is_shown = option.metavar and default not in (None, ())
    text = f"{option.help}  [default: {default}]" if is_shown else option.help
    return typer.Option(option.flag, metavar=option.metavar or None, help=text)


AnyInput = Annotated[
    str,
    typer.Argument(
        metavar="INPUT",
        help="A video, a folder of frames or a bag. Live: /dev/video0, a URL, or - (a pipe).",
    ),
]
Camera = Annotated[str | None, _typer_option(Framing.declared()["camera_name"])]
Weights = Annotated[Path | None, _typer_option(Removal.declared()["weights"])]
Device = Annotated[str | None, _typer_option(Removal.declared()["device"])]
Overwrite = Annotated[bool, _typer_option(Removal.declared()["overwrite"])]
Quiet = Annotated[bool, typer.Option("--quiet", "-q", help="Show only warnings and errors.")]


def with_options(record: type[Options]) -> Callable[[_Command], _Command]:
    """Put a record's options in place of a command's `**given`, where Typer looks for them.

    They are listed before its keyword-only parameters, and arrive as text, for `keywords_in`.
    """

    def parameter(name: str, option: Option) -> inspect.Parameter:
        kind: Any = list[str] if option.repeatable else str if option.metavar else bool
        annotation = Annotated[kind | None, _typer_option(option, getattr(record, name))]
        return inspect.Parameter(
            name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
        )

    def decorate(command: _Command) -> _Command:
        *own, _ = inspect.signature(command).parameters.values()
        taken = [parameter(*each) for each in record.declared().items()]
        ordered = sorted([*taken, *own], key=lambda it: it.kind)
        vars(command)["__signature__"] = inspect.Signature(ordered)
        return command

    return decorate


def keywords_in(record: type[Options], given: Mapping[str, Any]) -> dict[str, Any]:
    """The values of the record's options that were given."""
    keywords = {}
    for name, option in record.declared().items():
        if given[name] not in (None, (), []):
            keywords[name] = parsed(option.read, given[name], option.flag)
    return keywords


def parsed(parse: Callable[[Any], Any], given: Any, flag: str) -> Any:
    """A value, or a usage error."""
    try:
        return parse(given)
    except InputError as error:
        raise typer.BadParameter(str(error), param_hint=repr(flag)) from None
