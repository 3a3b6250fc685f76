"""The six analyses. Each turns its arguments into a job, which the engine runs as it would for the command line."""

import logging
import textwrap
import threading
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, TypeVar, Unpack

import numpy as np

from . import _engine
from . import parameters as typed
from ._catalog import Events, Picks, Stations, add_catalog, add_stations
from ._engine import Analysis, Severity, SurfaceLocation
from ._evaluation import Annotation, Annotations, evaluate_scan
from ._inputs import Data, Input, Kept, TimeSpec, Window, add_kernels
from ._result import Result

_Function = TypeVar("_Function", bound=Callable[..., Result])
_Element = TypeVar("_Element")
Windows = Iterable[Window | tuple[str | int, str | int, TimeSpec, float]] | None
Surface = bool | Literal["device"]

_log = logging.getLogger("laglens")
_KEYS = {analysis: {row.keyword: row.key for row in _engine.parameters_of(analysis)} for analysis in Analysis}
_ITEM_COLUMNS = {"trace", "query", "first", "second", "item", "family", "centre", "reference", "recording"}


def _format_value(value: object) -> str:
    """Returns `value` in command-line syntax, which the engine parses and validates."""
    if isinstance(value, bool | np.bool_):
        return "true" if value else "false"
    if isinstance(value, tuple | list | np.ndarray):
        return " ".join(map(_format_value, np.ravel(value)))
    return "" if value is None else str(value)


def _to_list(collection: Iterable[_Element] | None) -> list[_Element]:
    return [] if collection is None else list(collection)


def _get_surface_location(surface: Surface) -> SurfaceLocation:
    if not isinstance(surface, str):
        return SurfaceLocation.Host if surface else SurfaceLocation.Nowhere
    if surface != "device":
        raise _engine.UsageError(f'surface must be True, False or "device", not {surface!r}.')
    return SurfaceLocation.Device


def _select_gpu(job: _engine.Job, parameters: Mapping[str, Any], gpus: set[int], surface: SurfaceLocation) -> None:
    """Makes `job` run on the GPU that holds its arrays or is to hold its surface. `gpus` are those of the arrays."""
    if parameters.get("backend") == "cpu":
        if surface is SurfaceLocation.Device:
            raise _engine.UsageError('surface="device" needs a GPU, but the call has backend="cpu".')
        return
    if len(gpus) > 1:
        raise _engine.UsageError(f"The arrays are on the GPUs {sorted(gpus)}. Move them to one.")
    for gpu in gpus:
        if (device := parameters.get("device")) is not None and str(device) != str(gpu):
            raise _engine.UsageError(f"The arrays are on GPU {gpu}, but the call has device={device}.")
        job.set("device", str(gpu))
    if gpus or surface is SurfaceLocation.Device:
        job.set("backend", "cuda")


def _run(
    analysis: Analysis,
    signals: Data | Kept,
    parameters: Mapping[str, Any],
    *,
    kernels: Data | None = None,
    library: Data | Kept | None = None,
    generate: str | Iterable[str] | None = None,
    windows: Windows = None,
    picks: Picks = None,
    exclude: Iterable[tuple[TimeSpec, TimeSpec]] | None = None,
    events: Events = None,
    stations: Stations = None,
    surface: Surface = False,
    catalog: bool = False,
    classes: Mapping[Any, str | int] | None = None,
    annotations: Annotations = None,
) -> Result:
    if unknown := parameters.keys() - _KEYS[analysis].keys():
        raise TypeError(f"{analysis.name.lower()} has no parameter {min(unknown)!r}.")
    job = _engine.Job(analysis)
    job.makes_catalog = catalog
    for keyword, value in parameters.items():
        job.set(_KEYS[analysis][keyword], _format_value(value))
    formulas = [generate] if isinstance(generate, str) else _to_list(generate)
    for formula in formulas:
        job.add_generator(formula)
    window_list = [Window(*window) for window in _to_list(windows)]
    for name, trace, start, length, weight, band in window_list:
        job.add_window(str(name), str(trace), _format_value(start), length, weight, band)
    for name, class_name in (classes or {}).items():
        job.set_class(str(name), str(class_name))
    has_picks = add_catalog(job, picks, events)
    add_stations(job, stations)
    for start, end in _to_list(exclude):
        job.exclude(_format_value(start), _format_value(end))
    surface_location = _get_surface_location(surface)
    on_host = parameters.get("backend") == "cpu"
    signal_input = signals if isinstance(signals, Kept) else Input(signals, _on_host=on_host)
    gpus = signal_input._gpus
    sample_count = signal_input._traces.samples
    numbered = dict.fromkeys(_ITEM_COLUMNS, signal_input._is_numbered and not parameters.get("mix"))
    has_integer_names = not has_picks and all(isinstance(window.name, int | np.integer) for window in window_list)
    if analysis in (Analysis.Scan, Analysis.Decompose):
        numbered["kernel"] = has_integer_names and not formulas and not (window_list and kernels is not None)
    elif window_list or has_picks:
        numbered = dict.fromkeys(_ITEM_COLUMNS, has_integer_names)
    if kernels is not None:
        numbered["kernel"] &= add_kernels(job, kernels, bool(parameters.get("array_kernels")))
    if library is not None:
        entries = library if isinstance(library, Kept) else Input(library, _on_host=on_host)
        gpus = gpus | entries._gpus
        job.set_library(entries._traces)
        sample_count += entries._traces.samples
        numbered["entry"] = entries._is_numbered
    _select_gpu(job, parameters, gpus, surface_location)
    is_main_thread = threading.current_thread() is threading.main_thread()
    output = signal_input._runner.run(job, surface_location, is_main_thread)
    evaluation = None
    if annotations is not None:
        rows = [Annotation(*row) for row in annotations]
        evaluation = evaluate_scan(signal_input._runner, job, output, rows, is_main_thread)

    notes = []
    for diagnostic in output.diagnostics:
        notes.append(diagnostic.text)
        _log.log(logging.INFO if diagnostic.severity is Severity.Information else logging.WARNING, diagnostic.text)
    is_full_matrix = analysis is Analysis.Matrix and parameters.get("top") is None
    result = Result(output, notes, {column for column in numbered if numbered[column]}, is_full_matrix, sample_count)
    result._evaluation = evaluation
    return result


def _document_parameters(analysis: Analysis) -> Callable[[_Function], _Function]:
    """Returns a decorator that appends the parameters of `analysis` to a function's docstring."""

    def document(function: _Function) -> _Function:
        lines = [textwrap.dedent(f"    {function.__doc__}").strip(), "", "Parameters:"]
        for row in _engine.parameters_of(analysis):
            details = ", ".join(
                filter(None, ["|".join(row.choices), row.unit, row.default and f"default {row.default}"])
            )
            text = f"{row.keyword}{details and f' ({details})'}: {row.help}"
            lines += textwrap.wrap(text, 100, initial_indent="  ", subsequent_indent="      ")
        function.__doc__ = "\n".join(lines)
        return function

    return document


@_document_parameters(Analysis.Scan)
def scan(
    signals: Data | Kept,
    kernels: Data | None = None,
    *,
    windows: Windows = None,
    picks: Picks = None,
    events: Events = None,
    stations: Stations = None,
    generate: str | Iterable[str] | None = None,
    exclude: Iterable[tuple[TimeSpec, TimeSpec]] | None = None,
    surface: Surface = False,
    catalog: bool = False,
    classes: Mapping[Any, str | int] | None = None,
    annotations: Annotations = None,
    **parameters: Unpack[typed.Scan],
) -> Result:
    """Detects each kernel (template) in `signals` by template matching, also called a matched filter.

    The default score is the normalised cross-correlation. The result has a row for each match, with the columns kernel,
    trace, sample, time_s, utc, score and class.

    Kernels are passed as `kernels`, cut from the signals (`windows`, `picks`) or made from a formula (`generate`). A
    stream is one kernel, whose channels are paired with the signals by seismic id. No window that overlaps a range in
    `exclude` has a score. `picks` and `events` may be an ObsPy Catalog, and `stations` an Inventory.

    With `catalog`, the matches of templates that are cut at `picks` also become the result's ObsPy `catalog`.
    `classes` maps names of kernels to their classes. With `annotations`, the result has an `evaluation`.
    """
    return _run(
        Analysis.Scan,
        signals,
        parameters,
        kernels=kernels,
        windows=windows,
        picks=picks,
        events=events,
        stations=stations,
        generate=generate,
        exclude=exclude,
        catalog=catalog,
        classes=classes,
        annotations=annotations,
        surface=surface,
    )


@_document_parameters(Analysis.Match)
def match(
    queries: Data | Kept, library: Data | Kept, *, surface: Surface = False, **parameters: Unpack[typed.Match]
) -> Result:
    """Identifies each periodic query in `library` by circular cross-correlation.

    Each query and each entry is one cycle, unless `period` folds the queries first. The result lists the best entries
    for each query, with the columns query, rank, entry, shift, score and phase.
    """
    return _run(Analysis.Match, queries, parameters, library=library, surface=surface)


@_document_parameters(Analysis.Pairs)
def pairs(
    items: Data | Kept,
    *,
    windows: Windows = None,
    picks: Picks = None,
    events: Events = None,
    stations: Stations = None,
    exclude: Iterable[tuple[TimeSpec, TimeSpec]] | None = None,
    surface: Surface = False,
    **parameters: Unpack[typed.Pairs],
) -> Result:
    """Estimates the time delay of each pair of `items` by cross-correlation, or by GCC-PHAT with method="phat".

    The result has a row for each pair, whose columns start with first, second, lag_samples, lag_s and score. A positive
    lag means that the second item is later. With `windows` or `picks`, the windows that they cut are the items.

    The parameter `report` selects another result:
      families: hierarchical clustering of the items.
      arrivals: relative arrival times by multi-channel cross-correlation (MCCC).
      differential-times: differential travel times. It needs `picks` and `events`, or an ObsPy Catalog as either.
      windowed: ambient-noise cross-correlation, stacked over moving windows.
      velocity-change: dv/v from those stacks, by stretching.
      sync: the clock offset and drift of each recording against a reference.

    The reports windowed and velocity-change take coordinates from `stations`, and leave out the windows that overlap a
    range in `exclude`.
    """
    if exclude is not None and parameters.get("report") not in ("windowed", "velocity-change"):
        raise _engine.UsageError('exclude is for report="windowed" and report="velocity-change".')
    return _run(
        Analysis.Pairs,
        items,
        parameters,
        windows=windows,
        picks=picks,
        events=events,
        stations=stations,
        exclude=exclude,
        surface=surface,
    )


@_document_parameters(Analysis.Matrix)
def matrix(
    items: Data | Kept,
    *,
    windows: Windows = None,
    picks: Picks = None,
    surface: Surface = False,
    **parameters: Unpack[typed.Matrix],
) -> Result:
    """Computes the correlation matrix of `items`: the Pearson coefficient of every pair at zero lag.

    The matrix is the result's `surface`, in the order of the column trace, or with surface="device" its
    `device_surface`. With `top` there is no matrix, and the columns are first, second, score and among.
    """
    return _run(Analysis.Matrix, items, parameters, windows=windows, picks=picks, surface=surface)


@_document_parameters(Analysis.Decompose)
def decompose(
    signal: Data | Kept,
    kernels: Data | None = None,
    *,
    windows: Windows = None,
    picks: Picks = None,
    generate: str | Iterable[str] | None = None,
    **parameters: Unpack[typed.Decompose],
) -> Result:
    """Approximates `signal` as a sum of a few shifted and scaled kernels, called atoms, by matching pursuit.

    The result has a row for each atom, with the columns atom, kernel, sample, coefficient, snr_db and time_s. It also
    has the `reconstruction` and the `residual`.
    """
    return _run(
        Analysis.Decompose, signal, parameters, kernels=kernels, windows=windows, picks=picks, generate=generate
    )


@_document_parameters(Analysis.Discover)
def discover(
    signals: Data | Kept,
    *,
    exclude: Iterable[tuple[TimeSpec, TimeSpec]] | None = None,
    profile: bool = False,
    **parameters: Unpack[typed.Discover],
) -> Result:
    """Finds the waveforms or sounds that repeat in `signals` by a self-similarity search, which needs no kernels.

    The result has a row for each occurrence, with the columns family, trace, sample, time_s, utc and score. It also has
    the families' stacks as `family_kernels`, and with `profile` the best match of each query (a matrix profile).

    Traces that overlap in time form a network, as do undated traces of one length.
    """
    return _run(Analysis.Discover, signals, parameters, exclude=exclude, surface=profile)
