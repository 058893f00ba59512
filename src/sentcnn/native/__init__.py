"""What the kernels stand on: compiling, vector registers and threads.

Importing this module does not import Numba.
"""

from collections.abc import Callable

compile_listeners: list[Callable[[], None]] = []


def on_compile(callback: Callable[[], None]) -> None:
    """Call back once, the next time that a kernel is compiled rather than read from the cache."""
    compile_listeners.append(callback)
