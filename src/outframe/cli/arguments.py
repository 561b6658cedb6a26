"""What is refused on any command line, before its values are read."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup, TyperOption

from outframe.common.errors import refuse_address
from outframe.common.messages import holds_address, redacted

_TAKE_ADDRESSES = {
    "expand": ("source", "output"),
    "perceive": ("source", "output"),
    "batch": ("ray",),
}


class Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        self._check(ctx, args)
        return super().parse_args(ctx, args)

    def _check(self, context: Any, arguments: Sequence[str]) -> None:
        """Refuse an option of which only the last would count, and a URL in place of a file."""
        values, extra, order = self.make_parser(context).parse_args(list(arguments))
        if extra and not context.allow_extra_args and any(map(holds_address, arguments)):
            context.fail("There are too many arguments. Put an address in quotation marks.")
        for parameter, count in Counter(order).items():
            is_option = isinstance(parameter, TyperOption)
            name = "/".join(parameter.opts + parameter.secondary_opts)
            if parameter.name not in _TAKE_ADDRESSES.get(self.name or "", ()):
                given = values.get(parameter.name or "")
                for value in given if isinstance(given, list) else [given]:
                    refuse_address(str(value), name if is_option else f"outframe {self.name}")
            is_switch = getattr(parameter, "is_flag", False) and not parameter.secondary_opts
            if count > 1 and not (parameter.multiple or is_switch):
                context.fail(f"{name} is given {count} times, but takes one value. Keep one.")


class DiscreetGroup(TyperGroup):
    """Keeps passwords out of usage errors, which quote what was typed."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        with _redacting():
            return super().parse_args(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        with _redacting():
            return super().invoke(ctx)


@contextmanager
def _redacting() -> Iterator[None]:
    try:
        yield
    except typer.TyperException as error:
        error.message = redacted(error.message)
        raise
