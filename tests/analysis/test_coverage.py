import numpy as np
import pytest
from scipy.stats import binomtest

from sentcnn.analysis.coverage import Curve, choose_thresholds, rows_needed
from sentcnn.analysis.intervals import rate_interval
from sentcnn.errors import InputError


def calibrated(random, rows):
    confidences = random.beta(5, 0.7, rows).astype(np.float32)
    return confidences, random.random(rows) < confidences


def curve(right):
    """Answers from the most confident to the least."""
    return Curve.of(np.linspace(1, 0.5, len(right), dtype=np.float32), np.array(right), len(right))


@pytest.mark.parametrize(("hits", "rows"), [(0, 5), (7, 10), (950, 1000), (3, 3)])
def test_an_interval_is_wilsons(hits, rows):
    wanted = binomtest(hits, rows).proportion_ci(method="wilson")
    assert rate_interval(hits / rows, rows) == pytest.approx(tuple(wanted), abs=1e-4)


@pytest.mark.parametrize("target", [0.9, 0.95])
def test_a_threshold_holds_on_new_rows_nine_times_in_ten(target):
    random, held = np.random.default_rng(0), []
    for _ in range(300):
        threshold = Curve.of(*calibrated(random, 1500), 1500).at(target).threshold
        confidences, right = calibrated(random, 1500)
        held.append(right[confidences >= threshold].mean() >= target)
    assert np.mean(held) >= 0.9


def test_the_printed_threshold_keeps_exactly_the_rows_that_were_measured():
    confidences, right = calibrated(np.random.default_rng(1), 50_000)
    found = Curve.of(confidences, right, len(right)).at(0.95)
    kept = confidences.astype(float) >= float(f"{found.threshold:g}")
    assert (found.coverage, found.precision) == (kept.mean(), right[kept].mean())


@pytest.mark.parametrize("target", [0.9, 0.95, 0.99])
def test_even_right_answers_must_be_many_enough(target):
    needed = rows_needed(target)
    assert curve([True] * (needed - 1)).at(target).status == "too few rows"
    assert curve([True] * needed).at(target).coverage == 1


def test_a_weak_model_is_not_told_that_it_needs_more_rows():
    assert {curve([True, False] * 50).at(t).status for t in (0.9, 0.99)} == {"not reached"}
    assert curve([]).at(0.9).status == "too few rows"


def test_rare_labels_share_a_threshold_and_a_weak_label_is_refused():
    columns = np.repeat([0, 1, 2, 3, 4], [200, 200, 40, 40, 40])
    right = (columns != 1) | (np.arange(len(columns)) % 2 == 0)
    confidences = np.array([0.5, 0.9, 0.75, 0.875, 0.875], np.float32)[columns]
    chosen = choose_thresholds(columns, confidences, right, list("abcdef"), 0.95)
    assert chosen.thresholds == {"a": 0.5, "b": 1} | dict.fromkeys("cdef", 0.75)
    assert (chosen.own, chosen.pooled, chosen.refused) == (["a"], list("cdef"), ["b"])


@pytest.mark.parametrize("target", [0, 1, 95, float("nan")])
def test_a_precision_lies_between_0_and_1(target):
    with pytest.raises(InputError, match="between 0 and 1"):
        rows_needed(target)
