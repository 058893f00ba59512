"""Readers and writers for the files that people have."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from sentcnn.data.options import Format, ReadOptions

if TYPE_CHECKING:
    from sentcnn.data.examples import Examples, read_examples
    from sentcnn.data.source import read_document
    from sentcnn.data.texts import read_texts
    from sentcnn.data.writing import write_table

__all__ = [
    "Examples",
    "Format",
    "ReadOptions",
    "read_document",
    "read_examples",
    "read_texts",
    "write_table",
]

_MODULES = {
    "Examples": "examples",
    "read_document": "source",
    "read_examples": "examples",
    "read_texts": "texts",
    "write_table": "writing",
}


def __getattr__(name: str) -> Any:
    """Import Arrow on first use: `sentcnn --help` needs only the options."""
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
