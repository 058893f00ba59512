"""The options of the commands that train. Each field of `Recipe` becomes a flag."""

import inspect
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import Field, dataclass, fields
from typing import Annotated, Any, get_args, get_origin

from typer import Option

from sentcnn.cli.groups import Group
from sentcnn.cli.options import Threads
from sentcnn.errors import InputError
from sentcnn.training.presets import PRESETS, choose_recipe
from sentcnn.training.recipe import Recipe

_METAVARS = {int: "N", float: "X", str: "NAME"}


@dataclass(frozen=True)
class Settings:
    """What the command line said about training."""

    options: Mapping[str, Any]
    class_weight: Sequence[str]

    def for_labels(self, labels: Sequence[Any]) -> dict[str, Any]:
        """The keywords of `sentcnn.train`, for data with these labels."""
        if not self.class_weight or list(self.class_weight) == ["balanced"]:
            return {**self.options, "class_weight": next(iter(self.class_weight), None)}
        from sentcnn.cli.labels import known_label

        weights = {}
        for item in self.class_weight:
            name, _, number = item.rpartition("=")
            if not name or (weight := as_weight(number)) is None:
                raise InputError(
                    f'--class-weight is "{item}". Give "balanced" alone, or a label and a number '
                    "from 0 up, as billing=2."
                )
            weights[known_label(name, labels, "--class-weight")] = weight
        return {**self.options, "class_weight": weights}


def as_weight(text: str) -> float | None:
    """The number that this spells, if it can be a weight."""
    try:
        return float(text) if 0 <= float(text) < math.inf else None
    except ValueError:
        return None


def _settings(
    preset: Annotated[
        str, Option(metavar="NAME", help=f"The recipe to start from: {', '.join(PRESETS)}.")
    ] = "default",
    seed: Annotated[int, Option(min=0, metavar="N", help="Seeds all that is random.")] = 0,
    threads: Threads = None,
    class_weight: Annotated[
        list[str] | None,
        Option(metavar="WEIGHT", help='"balanced", or LABEL=NUMBER. Repeat for several labels.'),
    ] = None,
    **flags: Any,
) -> Settings:
    given = {name: value for name, value in flags.items() if value is not None}
    for setting in fields(Recipe):
        if setting.name in given and _is_tuple(setting):
            given[setting.name] = _whole_numbers(given[setting.name], _flag(setting.name))
    try:
        choose_recipe(preset, **given)  # before any data is read
    except InputError as error:
        name, _, fault = str(error).partition(" ")
        raise InputError(f"{_flag(name) if name in given else name} {fault}") from None
    return Settings(
        {"preset": preset, "seed": seed, "threads": threads, **given}, class_weight or ()
    )


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _is_tuple(setting: Field[Any]) -> bool:
    return any(get_origin(kind) is tuple for kind in (setting.type, *get_args(setting.type)))


def _whole_numbers(values: Sequence[str], flag: str) -> tuple[int, ...]:
    typed = ",".join(values)
    try:
        return tuple(map(int, re.findall(r"[^\s,]+", typed)))
    except ValueError:
        raise InputError(f'{flag} is "{typed}". Give whole numbers, as 3,4,5.') from None


def _parameter(setting: Field[Any]) -> inspect.Parameter:
    """A setting as an option whose default, None, leaves the preset's value."""
    kind: Any = setting.type
    kind = get_args(kind)[0] if type(None) in get_args(kind) else kind
    default: Any = setting.default
    flag, metavar = _flag(setting.name), _METAVARS.get(kind)
    if kind is bool:
        flag, default = f"{flag}/--no-{flag[2:]}", "on" if default else "off"
    elif _is_tuple(setting):
        kind, metavar, default = list[str], "N,N,...", default and ",".join(map(str, default))
    purpose = setting.metadata["help"] + ("" if default is None else f"  [default: {default}]")
    option = Option(flag, metavar=metavar, help=purpose, show_default=False)
    return inspect.Parameter(
        setting.name,
        inspect.Parameter.KEYWORD_ONLY,
        default=None,
        annotation=Annotated[kind | None, option],
    )


_settings.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
    [*list(inspect.signature(_settings).parameters.values())[:-1], *map(_parameter, fields(Recipe))]
)

Training = Annotated[Settings, Group(_settings)]
