"""The default recipe, and those of the published networks. A preset is only data."""

from dataclasses import fields, replace
from difflib import get_close_matches
from typing import Any

from sentcnn.errors import InputError
from sentcnn.training.recipe import OptimiserName, Recipe

# The published recipes give every setting, so that they do not move with the default one.
_PLAIN: dict[str, Any] = {
    "min_count": 1,
    "max_vocabulary": 200_000,
    "markers": False,
    "terms": False,
    "equal_lengths": False,
    "noise": 0,
    "token_dropout": 0,
    "label_smoothing": 0,
    "weight_decay": 0,
    "l2": 0,
    "schedule": "constant",
    "patience": 10,
    "held_out": 0.1,
}


def _published(optimiser: OptimiserName, rate: float, **settings: Any) -> Recipe:
    """One optimiser, at one rate, trains every weight."""
    settings |= {"optimiser": optimiser, "embedding_optimiser": optimiser}
    return Recipe(**_PLAIN, **settings, learning_rate=rate, embedding_rate=rate)


_WILDML = _published(
    "adam",
    1e-3,
    vectors="none",
    dimensions=128,
    embedding="tuned",
    vector_scale=3**-0.5,  # uniform from -1 to 1
    punctuation=True,
    widths=(3, 4, 5),
    filters=128,
    padding="valid",
    initialisation="wildml",
    dropout=0.5,
    max_norm=0,
    batch_size=64,
    epochs=30,
    early_stopping=False,
)
_ONE_HOT = _published(
    "momentum",
    0.01,
    vectors="none",
    embedding="one-hot",
    vector_scale=1,
    punctuation=False,
    widths=(3, 5, 7),
    filters=32,  # the article has one, which works on some seeds only
    padding="same",
    initialisation="one-hot",
    dropout=0,
    max_norm=0,
    batch_size=32,
    epochs=50,
    early_stopping=False,
)
_KIM = _published(
    "adadelta",
    1,
    vectors="auto",
    dimensions=300,
    embedding="tuned",
    vector_scale=0.25 * 3**-0.5,  # uniform from -0.25 to 0.25, which he matched to word2vec
    punctuation=True,
    widths=(3, 4, 5),
    filters=100,
    padding="wide",
    initialisation="kim",
    dropout=0.5,
    max_norm=3,
    batch_size=50,
    epochs=25,
    early_stopping=True,
)

PRESETS = {
    "default": Recipe(),
    "wildml": _WILDML,
    "one-hot": _ONE_HOT,
    "kim-rand": replace(_KIM, vectors="none"),
    "kim-static": replace(_KIM, embedding="frozen"),
    "kim-nonstatic": _KIM,
    "kim-multichannel": replace(_KIM, embedding="multichannel"),
}


def choose_recipe(preset: str = "default", **settings: Any) -> Recipe:
    """A preset with some settings changed. None, and `vectors="auto"`, leave the preset's own."""
    if not isinstance(preset, str) or preset not in PRESETS:
        raise InputError(f"There is no preset {preset!r}. Choose from: {', '.join(PRESETS)}.")
    names = [setting.name for setting in fields(Recipe)]
    for name in settings.keys() - names:
        close = get_close_matches(name, names, 1)
        hint = f"Did you mean {close[0]}?" if close else f"They are: {', '.join(names)}."
        raise InputError(f"There is no setting {name!r}. {hint}")
    if settings.get("vectors") == "auto":
        del settings["vectors"]
    recipe, given = PRESETS[preset], {k: v for k, v in settings.items() if v is not None}
    for name, follower in ("optimiser", "embedding_optimiser"), ("learning_rate", "embedding_rate"):
        if name in given and getattr(recipe, name) == getattr(recipe, follower):
            given.setdefault(follower, given[name])
    return replace(recipe, **given)
