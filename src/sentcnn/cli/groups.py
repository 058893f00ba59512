"""Options that are declared once and that a command receives as one value."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Group:
    """Marks a parameter as `Annotated[Value, Group(make)]`.

    The command line shows the options of `make`, and the command gets what `make` returns.
    """

    make: Callable[..., Any]


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """The command as Typer should see it: each group replaced by its options."""
    parameters: list[inspect.Parameter] = []
    groups: dict[str, tuple[Group, list[str]]] = {}
    for name, parameter in inspect.signature(command, eval_str=True).parameters.items():
        mark = getattr(parameter.annotation, "__metadata__", [None])[0]
        if isinstance(mark, Group):
            options = inspect.signature(mark.make).parameters
            groups[name] = mark, list(options)
            parameters.extend(options.values())
        else:
            parameters.append(parameter)

    @functools.wraps(command)
    def wrapper(**values: Any) -> None:
        made = {
            name: group.make(**{option: values.pop(option) for option in options})
            for name, (group, options) in groups.items()
        }
        command(**values, **made)

    keywords = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in parameters]
    wrapper.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {parameter.name: parameter.annotation for parameter in keywords}
    return wrapper
