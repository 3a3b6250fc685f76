"""Classes, and the evaluation of a scan against annotations."""

import pickle

import numpy as np
import pytest

import laglens

RATE = 100
LENGTHS = {"a": 20, "b": 33, "c": 26}
CLASSES = {"a": "wren", "b": "wren", "c": "robin"}


def evaluate_directly(result, annotations, name):
    """Returns rows of threshold, precision, recall and F1 by the manual's definition, and the missed annotations."""
    unmatched = sorted(annotation for annotation in annotations if annotation.label == name)
    annotation_count = len(unmatched)
    traces = {annotation.trace for annotation in annotations}
    retained, points = [], []
    for row in np.argsort(-result["score"], kind="stable"):
        trace, start = result["trace"][row], result["time_s"][row]
        end = start + LENGTHS[result["kernel"][row]] / RATE
        if result["class"][row] != name or trace not in traces:
            continue
        if any(
            trace == other and start < other_end and other_start < end for other, other_start, other_end in retained
        ):
            continue
        retained.append((trace, start, end))
        for annotation in unmatched:
            if annotation.trace == trace and annotation.start <= (start + end) / 2 <= annotation.end:
                unmatched.remove(annotation)
                break
        true_count = annotation_count - len(unmatched)
        f1 = 2 * true_count / (len(retained) + annotation_count)
        points.append((result["score"][row], true_count / len(retained), true_count / annotation_count, f1))
    return np.array(points), unmatched


def test_evaluation_follows_the_definition():
    random = np.random.default_rng(3)
    signals = random.normal(size=(3, 6000))
    kernels = {name: random.normal(size=length) for name, length in LENGTHS.items()}
    annotations = [
        laglens.Annotation(index % 2, start, start + length, "robin" if index % 3 == 0 else "wren")
        for index, (start, length) in enumerate(
            zip(random.uniform(0, 58, 150), random.exponential(0.5, 150), strict=True)
        )
    ]
    options = {"rate": RATE, "threshold": 0.3, "polarity": "positive", "classes": CLASSES, "backend": "cpu"}
    result = laglens.scan(signals, kernels, annotations=annotations, **options)
    best_per_class = laglens.scan(signals, kernels, best_per_class=True, **options)
    assert list(pickle.loads(pickle.dumps(result)).evaluation) == ["wren", "robin"]
    for name, evaluation in result.evaluation.items():
        points, missed = evaluate_directly(result, annotations, name)
        np.testing.assert_allclose(np.column_stack(list(evaluation.curve.values())), points, atol=1e-7)
        np.testing.assert_allclose(evaluation[1:5], points[points[:, 3].argmax()], atol=1e-4)
        assert evaluation.missed == missed
        assert np.sum((best_per_class["class"] == name) & (best_per_class["trace"] < 2)) == len(points)


def test_evaluation_looks_below_the_default_threshold():
    random = np.random.default_rng(6)
    signal, kernel = random.normal(size=20_000), random.normal(size=400)
    annotations = [laglens.Annotation(0, start, start + 400) for start in (2000, 9000, 15_000)]
    for annotation, gain in zip(annotations, (1, 1, 0.26), strict=True):
        signal[annotation.start : annotation.end] += gain * kernel
    result = laglens.scan(signal, {"a": kernel}, annotations=annotations)
    evaluation = result.evaluation["a"]
    assert list(result["sample"]) == [2000, 9000]
    assert (evaluation.precision, evaluation.recall, evaluation.missed) == (1, 1, annotations[2:])


def test_unknown_class_entry_is_refused_before_the_scan():
    with pytest.raises(laglens.UsageError, match="absent"):
        laglens.scan([], {"a": [1.0, 2.0]}, classes={"absent": "wren"})


def test_class_thresholds_apply_to_their_class_only():
    random = np.random.default_rng(4)
    kernels = {name: random.normal(size=length) for name, length in LENGTHS.items()}
    result = laglens.scan(
        random.normal(size=6000), kernels, classes=CLASSES, threshold=0.3, class_thresholds="wren=0.55"
    )
    scores = np.abs(result["score"])
    assert scores[result["class"] == "wren"].min() >= 0.55 > scores[result["class"] == "robin"].min()


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"annotations": [(7, 1, 2, "a")]}, "is on 7"),
        ({"annotations": [(0, 2, 1, "a")]}, "must end after"),
        ({"classes": {"absent": "wren"}}, "absent"),
    ],
)
def test_invalid_annotations_and_classes_are_refused(keywords, message):
    signal = np.random.default_rng(5).normal(size=500)
    with pytest.raises(laglens.UsageError, match=message):
        laglens.scan(signal, {"a": signal[:30]}, **keywords)
