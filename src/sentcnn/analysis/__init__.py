"""Questions about a model: how good it is, what drives it, and what it sees in a text.

Each name is imported when first used.
"""

import sys
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sentcnn.analysis.crossval import crossval
    from sentcnn.analysis.drivers import drivers
    from sentcnn.analysis.evaluate import evaluate
    from sentcnn.analysis.find import find
    from sentcnn.analysis.trace import trace

# Each is the function of that name in the module of that name.
__all__ = ["crossval", "drivers", "evaluate", "find", "trace"]


class _Package(ModuleType):
    def __getattr__(self, name: str) -> Any:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{name}"), name)

    def __setattr__(self, name: str, value: Any) -> None:
        """Importing a module binds it to its name here, where it would hide its function."""
        if not (name in __all__ and isinstance(value, ModuleType)):
            super().__setattr__(name, value)

    def __dir__(self) -> list[str]:
        return sorted({*super().__dir__(), *__all__})


sys.modules[__name__].__class__ = _Package
