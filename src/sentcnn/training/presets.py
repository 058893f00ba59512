"""The default recipe, and those of the published networks. A preset is only data."""

from dataclasses import fields, replace
from difflib import get_close_matches
from typing import Any

from sentcnn.errors import InputError
from sentcnn.training.recipe import Recipe

_PUBLISHED = Recipe(
    markers=False,
    terms=False,
    min_count=1,
    widths=(3, 4, 5),
    token_dropout=0,
    label_smoothing=0,
    weight_decay=0,
    schedule="constant",
)
_KIM = replace(
    _PUBLISHED,
    dimensions=300,
    vector_scale=0.14,  # that of his random words, which he matched to word2vec's
    filters=100,
    initialisation="kim",
    max_norm=3,
    optimiser="adadelta",
    learning_rate=1,
    batch_size=50,
    epochs=25,
    early_stopping=True,
)

PRESETS = {
    "default": Recipe(),
    "wildml": replace(
        _PUBLISHED,
        vectors="none",
        dimensions=128,
        embedding="tuned",
        vector_scale=3**-0.5,  # uniform from -1 to 1
        padding="valid",
        initialisation="wildml",
        learning_rate=1e-3,
        batch_size=64,
        epochs=30,
    ),
    "one-hot": replace(
        _PUBLISHED,
        vectors="none",
        embedding="one-hot",
        punctuation=False,
        widths=(3, 5, 7),
        filters=32,
        padding="same",
        initialisation="one-hot",
        dropout=0,
        optimiser="momentum",
        learning_rate=0.01,
        batch_size=32,
        epochs=50,
    ),
    "kim-rand": replace(_KIM, vectors="none", embedding="tuned"),
    "kim-static": replace(_KIM, embedding="frozen"),
    "kim-nonstatic": replace(_KIM, embedding="tuned"),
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
    return replace(PRESETS[preset], **{k: v for k, v in settings.items() if v is not None})
