"""How an option is declared, and all that follows from a record of them."""

import inspect
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from enum import Enum, auto
from functools import cache, cached_property, partial, wraps
from pathlib import Path
from typing import (
    Any,
    ClassVar,
    NamedTuple,
    ParamSpec,
    Protocol,
    Self,
    TypeVar,
    dataclass_transform,
)

from outframe.common.errors import InputError

Name = Path | str
Keywords = Mapping[str, Any]


class Role(Enum):
    SETTING = auto()
    INPUT = auto()  # is watched for changes, never overwritten, and keyed by its contents
    INPUT_OR_NAME = auto()  # an input if there is such a file; else a topic, or a hub's model
    OUTPUT = auto()


class Option(NamedTuple):
    """What makes a field of a record an option of the command line, and a column of job lists.

    Attributes:
        flag: As in "--fps". "--invert/--no-invert" is a switch that can be on, off or left out.
        metavar: What stands for the value in the help. A switch has none.
        parse: Makes the value from its text: if `repeatable`, from the list of them.
        keyed: Whether it is part of the resume key, so that a change to it starts afresh.
    """

    flag: str
    metavar: str
    help: str
    parse: Callable[[Any], object] | None = None
    role: Role = Role.SETTING
    repeatable: bool = False
    keyed: bool = True

    @property
    def name(self) -> str:
        """As in "fps": its column in a job list."""
        return self.flag.partition("/")[0].removeprefix("--")

    def read(self, given: Any) -> object:
        if self.parse:
            return self.parse(given)
        return Path(given) if self.role in (Role.INPUT, Role.OUTPUT) else given

    def words(self, given: Any) -> list[str]:
        """The words of a command line from which `read` gets this."""
        if given is None:
            return []
        if not self.metavar:
            on, *off = self.flag.split("/")
            return [on] if given else off
        values = given if self.repeatable else [given]
        return [word for value in values for word in (self.flag, str(value))]


def option(
    flag: str,
    metavar: str,
    help: str,
    parse: Callable[[Any], object] | None = None,
    *,
    default: object = None,
    **more: Any,
) -> Any:
    """A field of a record, declared with the attributes of `Option`."""
    return field(default=default, metadata={"option": Option(flag, metavar, help, parse, **more)})


repeatable = partial(option, default=(), repeatable=True)


def switch(flag: str, help: str, *, keyed: bool = True) -> Any:
    return option(flag, "", help, default=False, keyed=keyed)


@dataclass_transform(kw_only_default=True, frozen_default=True, field_specifiers=(field,))
class Options:
    """Every subclass is a frozen dataclass. A field that is no `option` is for Python alone."""

    __dataclass_fields__: ClassVar[dict[str, Any]]

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True, kw_only=True, eq=False, repr=False)(cls)

    def __post_init__(self) -> None:
        """Refuse what is wrong whatever the files hold."""

    @classmethod
    @cache
    def declared(cls) -> dict[str, Option]:
        """By keyword: the record's own, then those of its bases, as `--help` lists them."""
        names = (name for base in cls.__mro__[:-2] for name in inspect.get_annotations(base))
        known = cls.__dataclass_fields__
        return {name: it for name in names if (it := known[name].metadata.get("option"))}

    @classmethod
    def defaults(cls) -> dict[str, Any]:
        return {name: getattr(cls, name) for name in cls.declared()}

    @classmethod
    def of(cls, *arguments: Any, **keywords: Any) -> Self:
        """Like the constructor, but an unknown keyword is refused with the nearest known one."""
        known = {name: name for name in cls.__dataclass_fields__}
        for name in (name for name in keywords if name not in known):
            known |= {option.name: keyword for keyword, option in cls.declared().items()}
            near = [f"Do you mean {known[it]}? " for it in get_close_matches(name, known, 1)]
            raise InputError(
                f"There is no option {name}. {''.join(near)}"
                f"The keywords are {', '.join(sorted(set(known.values())))}."
            )
        return cls(*arguments, **keywords)

    @classmethod
    def among(cls, keywords: Keywords) -> dict[str, Any]:
        """Those of the keywords that this record has."""
        return {name: it for name, it in keywords.items() if name in cls.__dataclass_fields__}

    @classmethod
    def inputs_in(cls, keywords: Keywords) -> list[Path]:
        return cls._paths_in(keywords, Role.INPUT, Role.INPUT_OR_NAME)

    @classmethod
    def outputs_in(cls, keywords: Keywords) -> list[Path]:
        return cls._paths_in(keywords, Role.OUTPUT)

    @classmethod
    def _paths_in(cls, keywords: Keywords, *roles: Role) -> list[Path]:
        named = (keywords.get(name) for name, it in cls.declared().items() if it.role in roles)
        values = (it for each in named for it in _values_of(each))
        return [Path(it) for it in values if it and isinstance(it, Name)]

    @classmethod
    def with_paths(cls, keywords: Keywords, change: Callable[[Path], Path]) -> dict[str, Any]:
        """The keywords, with every input and output changed."""

        def changed(value: object, role: Role) -> object:
            if isinstance(value, Mapping):
                return {key: changed(it, role) for key, it in value.items()}
            if role is Role.SETTING or not (value and isinstance(value, Name)):
                return value
            path = change(Path(value))
            return path if role is not Role.INPUT_OR_NAME or os.path.exists(path) else value  # noqa: PTH110

        roles = {name: option.role for name, option in cls.declared().items()}
        return {name: changed(it, roles.get(name, Role.SETTING)) for name, it in keywords.items()}

    @property
    def inputs(self) -> list[Path]:
        return self.inputs_in(vars(self))

    @property
    def outputs(self) -> list[Path]:
        return self.outputs_in(vars(self))

    @cached_property
    def protected(self) -> tuple[Path, ...]:
        """What no output may replace: the inputs that exist, and the pictures in them."""
        from outframe.media.stills import SUFFIXES

        found = list(filter(os.path.exists, self.inputs))
        inside = (file for folder in found for file in folder.glob("*"))
        return *found, *(file for file in inside if file.suffix.lower() in SUFFIXES)

    def fingerprint(self) -> dict[str, object]:
        """What a resumed run must match. Inputs are paths; of an output, only that it is made."""
        values = self.with_paths(vars(self), Path)
        return {
            name: bool(values[name]) if option.role is Role.OUTPUT else values[name]
            for name, option in self.declared().items()
            if option.keyed
        }


def _values_of(value: object) -> list[object]:
    return list(value.values()) if isinstance(value, Mapping) else [value]


_P = ParamSpec("_P")
_Record = TypeVar("_Record", bound=Options)
_Result_co = TypeVar("_Result_co", covariant=True)


class _FileFunction(Protocol[_P, _Result_co]):
    def __call__(
        self, source: Name, output: Name, *args: _P.args, **kwargs: _P.kwargs
    ) -> _Result_co: ...


def keywords_of(
    record: Callable[_P, _Record],
) -> Callable[[Callable[[Name, Name, _Record], _Result_co]], _FileFunction[_P, _Result_co]]:
    """Let a function of (source, output, record) be called with the record's fields as keywords.

    Type checkers and `help` see each of them.
    """

    def decorate(function: Callable[..., _Result_co]) -> Any:
        @wraps(function)
        def call(source: Name, output: Name, *arguments: Any, **keywords: Any) -> _Result_co:
            return function(source, output, record.of(*arguments, **keywords))  # type: ignore[attr-defined]

        own = inspect.signature(function)
        bare = (
            it.replace(annotation=it.empty) for it in inspect.signature(record).parameters.values()
        )
        parameters = [*list(own.parameters.values())[:2], *bare]
        vars(call)["__signature__"] = own.replace(parameters=parameters)
        return call

    return decorate
