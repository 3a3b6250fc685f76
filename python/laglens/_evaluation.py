"""Annotations, and how a scan's classes perform against them."""

from collections.abc import Iterable
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from . import _engine


class Annotation(NamedTuple):
    """A labelled call. A trace is evaluated only if it has an annotation."""

    trace: str | int
    start: float
    """Seconds into the trace."""
    end: float
    label: str | int = ""
    """The name of a class. An empty label belongs to every class."""


class ClassEvaluation(NamedTuple):
    """The precision, recall and F1 of a class at the threshold with the best F1."""

    annotations: int
    best_threshold: float
    """NaN if no match is true."""
    precision: float
    recall: float
    f1: float
    curve: dict[str, NDArray[np.float64]]
    """The columns threshold, precision, recall and f1, with a row for each distinct score, the highest first."""
    missed: list[Annotation]
    """The annotations that none of the scan's matches is assigned to."""


Annotations: TypeAlias = Iterable[Annotation | tuple[str | int, float, float, str | int]] | None


def evaluate_scan(
    runner: _engine.Runner,
    job: _engine.Job,
    output: _engine.JobResult,
    annotations: list[Annotation],
    handles_signals: bool,
) -> dict[str, ClassEvaluation]:
    """Returns an evaluation for each class, and adds its warnings to the diagnostics of `output`."""
    rows = [(str(trace), float(start), float(end), str(label)) for trace, start, end, label in annotations]
    classes = _engine.evaluate(runner, job, output, rows, handles_signals)
    evaluations = {}
    for name, count, threshold, precision, recall, f1, points, missed in classes:
        curve = dict(zip(("threshold", "precision", "recall", "f1"), np.array(points).T, strict=True))
        missed_annotations = [annotations[index] for index in missed]
        evaluations[name] = ClassEvaluation(count, threshold, precision, recall, f1, curve, missed_annotations)
    return evaluations
