"""`sentcnn.train`: check the input, split it, and fit a model."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from sentcnn.errors import InputError
from sentcnn.files import StrPath
from sentcnn.model import Model
from sentcnn.native.arrays import Floats, first_of_each
from sentcnn.native.threads import count_threads
from sentcnn.progress import SILENT, Progress
from sentcnn.text.strings import as_list, as_strings
from sentcnn.text.tokenizer import Tokens
from sentcnn.training.blas import single_threaded_blas
from sentcnn.training.fit import Split, fit_network
from sentcnn.training.held_out import hold_out
from sentcnn.training.labels import ClassWeight, LabelSet, check_lengths, drop_weightless
from sentcnn.training.presets import choose_recipe
from sentcnn.training.recipe import Recipe
from sentcnn.training.start import start
from sentcnn.training.targets import Targets
from sentcnn.training.teacher.settings import as_student


@dataclass(frozen=True)
class Training:
    """A model, and its calibrated answers for rows that its weights had not seen at the time."""

    model: Model
    held_out_labels: list[Any]  # of the validation rows, or of those held out; empty if too few
    held_out_probabilities: Floats  # (held-out rows, labels)


def train(
    texts: Iterable[str] | None,
    labels: Iterable[Any] | None,
    preset: str = "default",
    vectors: StrPath = "auto",
    seed: int = 0,
    threads: int | None = None,
    **options: Any,
) -> Model:
    """Train a classifier. The same data, seed and machine give the same model.

    Args:
        texts: Any iterable of strings.
        labels: A string or a number for each text, or for multi-label data a list of them.
            None takes the labels from a `teacher` that is already a classifier.
        preset: "default", or a published network: "wildml", "one-hot", "kim-rand", "kim-static",
            "kim-nonstatic" or "kim-multichannel".
        vectors: "auto", "none", a hub model's id, or the path of a word-vector file.
        seed: For the starting weights, the order of the rows and dropout.
        threads: How many to train and predict on, or None for every core.
        **options: Any keyword of `fit`, such as `validation` or `teacher`, and any field of
            `Recipe`, such as `widths` or `epochs`.
    """
    return fit(texts, labels, preset, vectors, seed, threads, **options).model


def fit(
    texts: Iterable[str] | None,
    labels: Iterable[Any] | None,
    preset: str = "default",
    vectors: StrPath = "auto",
    seed: int = 0,
    threads: int | None = None,
    *,
    validation: tuple[Iterable[str], Iterable[Any]] | None = None,
    class_weight: ClassWeight = None,
    sample_weight: Iterable[float] | None = None,
    teacher: StrPath | None = None,
    unlabelled: Iterable[str] | None = None,
    made_up: int | None = None,
    device: str | None = None,
    progress: Progress = SILENT,
    **settings: Any,
) -> Training:
    """`train`, which also returns the held-out results.

    Args:
        validation: Texts and labels to stop early and calibrate on, in place of held-out rows.
        class_weight: "balanced", or a mapping from label to weight.
        sample_weight: A weight for each text. A row of weight zero is left out.
        teacher: A transformer's hub id or folder. It is fine-tuned on the labelled rows, and then
            labels more texts for the model to learn from.
        unlabelled: Texts for the teacher to label.
        made_up: How many more texts to make up for it, or None to choose from the data's size.
        device: Where the teacher runs, such as "cpu" or "cuda:1". None takes a GPU if there is one.
        progress: Hears of each stage's progress, and of choices made.
    """
    recipe = choose_recipe(preset, vectors=vectors, **settings)
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"seed is {seed!r}. Give a whole number, zero or more.")
    workers, random = count_threads(threads), np.random.default_rng(seed)

    course = None
    if teacher is None:
        _refuse("a teacher", unlabelled=unlabelled, made_up=made_up, device=device)
    else:
        from sentcnn.training.teacher.course import Course
        from sentcnn.training.teacher.teacher import Teacher

        taught_by = Teacher(teacher, device, int(seed), workers, progress)
        course = Course(taught_by, unlabelled, made_up, int(seed), progress)

    if course and labels is None:
        _refuse("labels", class_weight=class_weight, sample_weight=sample_weight)
        (strings, rows, label_set), weights = course.label(texts), None
    else:
        strings, rows, weights = drop_weightless(*_examples(texts, labels), sample_weight)
        label_set = LabelSet.of(rows)
    targets = label_set.weighted(label_set.targets(rows), class_weight, weights)
    count = len(strings)
    if validation is not None:
        if not isinstance(validation, tuple | list) or len(validation) != 2:
            raise InputError("validation is a pair: (texts, labels). For a share, give held_out.")
        extra_strings, extra_rows = _examples(*validation, "validation ")
        extra = label_set.targets(extra_rows, "validation labels")
        targets = targets.followed_by(label_set.weighted(extra, class_weight, None))
        strings, rows = strings + extra_strings, rows + extra_rows

    if course and preset == "default":
        recipe = as_student(recipe, settings)
    asked, recipe = recipe, recipe.adapted_to(count)
    known = strings[:count] + (course.unlabelled if course else [])
    with single_threaded_blas():
        tokenizer, network = start(known, targets.label_count, recipe, random, progress)
    tokens = tokenizer.encode(strings)
    own = Tokens(tokens.ids[: tokens.offsets[count]], tokens.offsets[: count + 1])
    if not (own.ids > 2 * tokenizer.markers).any():
        raise InputError(
            "The texts have no token to learn from: they are blank, or no word is in them "
            "twice. Check that they are the texts, and not their ids."
        )

    info: dict[str, Any] = {"rows": count, "preset": preset, "seed": int(seed)}
    if course:
        # With its own generator, the split outlasts a change of recipe, and so does the cache.
        split = _split(own, targets, recipe, np.random.default_rng([int(seed), 1]))
        pretrained = None if recipe.vectors == "none" else network.embedding
        tokens, targets, split, info["teacher"] = course.lessons(
            strings, targets, split, tokenizer, pretrained
        )
        recipe = replace(recipe, epochs=asked.epochs, batch_size=asked.batch_size)
        recipe = recipe.adapted_to(len(split.learn))
    else:
        split = _split(own, targets, recipe, random)
    with single_threaded_blas():
        fitted = fit_network(
            tokenizer, network, tokens, targets, split, recipe, random, workers, progress
        )

    info |= {"recipe": _describe(recipe), "fingerprint": own.fingerprint()}
    model = Model(tokenizer, fitted.network, label_set.names, fitted.thresholds, info, threads)
    return Training(model, [rows[row] for row in split.held.tolist()], fitted.probabilities)


def _refuse(lacking: str, **options: Any) -> None:
    for name, value in options.items():
        if value is not None:
            raise InputError(f"{name} has no use without {lacking}. Give {lacking}, or drop it.")


def _examples(
    texts: Iterable[str] | None, labels: Iterable[Any] | None, kind: str = ""
) -> tuple[list[str], list[Any]]:
    if texts is None or labels is None:
        name = "texts" if texts is None else "labels"
        raise InputError(f"{kind}{name} is None. Give texts, with a label for each.")
    if isinstance(texts, set | frozenset) or isinstance(labels, set | frozenset):
        raise InputError("A set has no order to pair texts with labels by. Give lists.")
    strings, rows = as_strings(texts), as_list(labels, f"{kind}labels")
    check_lengths(len(strings), len(rows), f"{kind}labels")
    if not strings:
        raise InputError(f"There are no {kind}texts. Give some, with a label for each.")
    return strings, rows


def _split(own: Tokens, targets: Targets, recipe: Recipe, random: np.random.Generator) -> Split:
    """Split the rows of `targets`: first the training texts, `own`, then any validation texts."""
    keys = own.keys()
    rows, quotable = np.arange(len(keys)), first_of_each(keys)
    if len(targets) > len(rows):
        return Split(rows, np.arange(len(rows), len(targets)), False, quotable)
    held = hold_out(keys, targets, recipe.held_out, random)
    return Split(np.delete(rows, held), held, not (recipe.early_stopping and len(held)), quotable)


def _describe(recipe: Recipe) -> dict[str, Any]:
    """The recipe as JSON would give it back, without the folders in the path of any local file."""
    source = Path(recipe.vectors)
    recipe = replace(recipe, vectors=source.name) if source.exists() else recipe
    return asdict(recipe) | {"widths": list(recipe.widths)}
