"""Self-contained HTML pages, from the templates beside this module. Users' text stays text."""

import re
from functools import cache
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

_SURROGATE = re.compile(r"[\ud800-\udfff]")


def render(template_name: str, **values: Any) -> str:
    """A page that UTF-8 can encode. Every value is escaped, unless it is `Markup`."""
    return _SURROGATE.sub("\ufffd", _environment().get_template(template_name).render(values))


@cache
def _environment() -> Environment:
    return Environment(
        loader=PackageLoader("sentcnn.views"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
