"""The errors that a user can cause. Each message gives the place, the value and the remedy."""

from importlib.util import find_spec


class SentcnnError(Exception):
    """Base of every error that a user can cause."""


class InputError(SentcnnError, ValueError):
    """Texts, labels or settings that cannot be used as given."""


class DataError(SentcnnError, ValueError):
    """A file that cannot be read or written as asked."""


class ModelFileError(SentcnnError, ValueError):
    """A model file that is missing, cut, altered, foreign or too new."""


class VectorsError(SentcnnError):
    """Pretrained vectors that cannot be fetched or read."""


class TrainingError(SentcnnError):
    """Training that went wrong, such as a diverging loss."""


class MissingExtraError(SentcnnError, ImportError):
    """A feature whose optional packages are not installed."""


def require_extra(extra: str, *modules: str) -> None:
    """Name the install command if any of an extra's top-level modules is missing."""
    if missing := [module for module in modules if find_spec(module) is None]:
        raise MissingExtraError(
            f"This needs {', '.join(missing)}. In sentcnn's source folder, run: "
            f'pip install ".[{extra}]"'
        )
