"""Converts detected events and family stacks to ObsPy's types. ObsPy is imported only when they are asked for."""

from collections.abc import Iterable
from importlib import import_module
from typing import Any, NamedTuple, TypeAlias

import numpy as np

CatalogRows: TypeAlias = tuple[list[tuple[Any, ...]], list[tuple[Any, ...]]]
FamilyRows: TypeAlias = list[tuple[str, float | None, list[tuple[str, float, list[float]]]]]


class _EventRow(NamedTuple):
    id: str
    origin_ns: int | None
    latitude: float | None
    longitude: float | None
    depth_km: float | None
    magnitude: float | None
    magnitude_type: str
    template: str
    score: float
    amplitude_ratio: float | None


class _PickRow(NamedTuple):
    event: str
    codes: tuple[str, str, str | None, str | None]
    phase: str
    time_ns: int
    score: float


def _make_comments(**values: str | float | None) -> list[Any]:
    model = import_module("obspy.core.event")
    texts = [
        f"{key}={value}" if isinstance(value, str) else f"{key}={value:.6g}"
        for key, value in values.items()
        if value is not None
    ]
    return [model.Comment(text=text, force_resource_id=False) for text in texts]


def _make_event(row: _EventRow, pick_rows: Iterable[_PickRow]) -> Any:
    """Returns what ObsPy reads from the QuakeML of `scan --catalog`, except that an origin needs no location here."""
    obspy, model = import_module("obspy"), import_module("obspy.core.event")
    event_id = f"smi:local/event/{row.id}"
    comments = _make_comments(template=row.template, score=row.score, amplitude_ratio=row.amplitude_ratio)
    event = model.Event(resource_id=event_id, comments=comments)
    arrivals = []
    for number, pick in enumerate(pick_rows, 1):
        pick_id = f"{event_id}/pick/{number}"
        event.picks.append(
            model.Pick(
                resource_id=pick_id,
                time=obspy.UTCDateTime(ns=pick.time_ns),
                waveform_id=model.WaveformStreamID(*pick.codes),
                phase_hint=pick.phase or None,
                evaluation_mode="automatic",
                comments=_make_comments(score=pick.score),
            )
        )
        if pick.phase:
            arrivals.append(
                model.Arrival(resource_id=f"{event_id}/arrival/{number}", pick_id=pick_id, phase=pick.phase)
            )
    if row.origin_ns is not None:
        origin = model.Origin(
            resource_id=f"{event_id}/origin",
            time=obspy.UTCDateTime(ns=row.origin_ns),
            latitude=row.latitude,
            longitude=row.longitude,
            depth=None if row.depth_km is None else 1000 * row.depth_km,
            evaluation_mode="automatic",
            arrivals=arrivals,
        )
        event.origins.append(origin)
        event.preferred_origin_id = origin.resource_id
    if row.magnitude is not None:
        magnitude = model.Magnitude(
            resource_id=f"{event_id}/magnitude",
            mag=row.magnitude,
            magnitude_type=row.magnitude_type or None,
            origin_id=event.preferred_origin_id,
        )
        event.magnitudes.append(magnitude)
        event.preferred_magnitude_id = magnitude.resource_id
    # Every scan numbers its events from 1, so an id must resolve within its own event.
    event.scope_resource_ids()
    return event


def make_catalog(rows: CatalogRows) -> Any:
    event_rows = [_EventRow(*row) for row in rows[0]]
    picks_by_event: dict[str, list[_PickRow]] = {row.id: [] for row in event_rows}
    for pick in map(_PickRow._make, rows[1]):
        picks_by_event[pick.event].append(pick)
    return import_module("obspy").Catalog([_make_event(row, picks_by_event[row.id]) for row in event_rows])


def _make_stream(rate: float | None, channels: Iterable[tuple[str, float, list[float]]]) -> Any:
    obspy = import_module("obspy")
    stream = obspy.Stream()
    for name, offset_s, samples in channels:
        trace = obspy.Trace(np.array(samples), {"sampling_rate": rate or 1, "starttime": obspy.UTCDateTime(offset_s)})
        if name.count(".") == 3:
            trace.id = name.partition("@")[0]
        else:
            trace.stats.station = name
        stream.append(trace)
    return stream


def make_family_kernels(rows: FamilyRows) -> dict[str, Any]:
    return {
        name: np.array(channels[0][2]) if len(channels) == 1 else _make_stream(rate, channels)
        for name, rate, channels in rows
    }
