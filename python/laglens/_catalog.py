"""Picks, events and stations, as tuples or as ObsPy's Catalog and Inventory. ObsPy need not be installed."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol, TypeAlias

from . import _engine
from ._inputs import TimeSpec

# The engine counts nanoseconds since 1970 in 64 bits.
_MAX_NANOSECONDS = 9.2e18


class Pick(NamedTuple):
    """A phase arrival. The parameters `before` and `length` set the window that is cut at it."""

    event: str | int
    trace: str | int
    phase: str
    time: TimeSpec
    """UTC, or seconds into the trace."""
    weight: float = 1


class Event(NamedTuple):
    """An earthquake's origin. `max_distance` and `neighbours` need its location."""

    id: str | int
    origin_time: TimeSpec
    latitude: float | None = None
    longitude: float | None = None
    depth_km: float | None = 0
    magnitude: float | None = None


class Station(NamedTuple):
    """A station's position, from `start` to `end` if those are given. An empty `network` matches any."""

    network: str
    code: str
    latitude: float
    longitude: float
    elevation_m: float | None = None
    start: TimeSpec | None = None
    end: TimeSpec | None = None


class TemplateChannel(NamedTuple):
    """A channel that was cut at a pick, or that was dropped."""

    template: str
    channel: str
    phase: str
    distance_km: float | None
    """From the epicentre, if the event and the station have positions."""
    dropped: str
    """The reason, or an empty string for a channel in use."""


class ObsPyEvent(Protocol):
    @property
    def picks(self) -> Any: ...
    @property
    def origins(self) -> Any: ...


class Inventory(Protocol):
    @property
    def networks(self) -> Any: ...


Catalog: TypeAlias = ObsPyEvent | Iterable[ObsPyEvent]
Picks: TypeAlias = Catalog | Iterable[Pick | tuple[str | int, str | int, str, TimeSpec]] | None
Events: TypeAlias = Catalog | Iterable[Event | tuple[str | int, TimeSpec]] | None
Stations: TypeAlias = Inventory | Iterable[Station | tuple[str, str, float, float]] | None
_PickWithTimeWeight: TypeAlias = tuple[Pick, float | None]


def _is_obspy_event(value: object) -> bool:
    return hasattr(value, "picks") and hasattr(value, "origins")


def _format_time(time: TimeSpec | None) -> str:
    return "" if time is None else str(time)


def _drop_out_of_range(time: Any) -> Any:
    """Returns None for a UTCDateTime outside the engine's range, such as the year 2599 of an open epoch."""
    return time if time is not None and abs(time.ns) < _MAX_NANOSECONDS else None


def _find_preferred(elements: Sequence[Any], resource_id: object) -> Any:
    """Returns the element with `resource_id`, else the first, else None."""
    preferred = (element for element in elements if str(element.resource_id) == str(resource_id))
    return next(preferred, elements[0] if elements else None)


def _convert_picks(event_id: str, event: Any, origin: Any) -> Iterator[_PickWithTimeWeight]:
    arrivals = {str(arrival.pick_id): arrival for arrival in ([] if origin is None else origin.arrivals)}
    for pick in event.picks:
        if _drop_out_of_range(pick.time) is None or pick.evaluation_status == "rejected":
            continue
        names = ("network_code", "station_code", "location_code", "channel_code")
        channel = _engine.make_pick_channel_name(*(getattr(pick.waveform_id, name, None) or "" for name in names))
        phase, time_weight = pick.phase_hint, None
        if (arrival := arrivals.get(str(pick.resource_id))) is not None:
            phase, time_weight = phase or arrival.phase, 1 if arrival.time_weight is None else arrival.time_weight
        yield Pick(event_id, channel, phase or "", pick.time), time_weight


def _convert_catalog(catalog: Sequence[Any]) -> tuple[list[_PickWithTimeWeight], list[Event]]:
    """Selects what the command line reads from the same catalogue as QuakeML."""
    picks: list[_PickWithTimeWeight] = []
    events = []
    existing = [event for event in catalog if event.event_type != "not existing"]
    event_ids = _engine.make_event_ids([str(event.resource_id) for event in existing])
    for event_id, event in zip(event_ids, existing, strict=True):
        origin = _find_preferred(event.origins, event.preferred_origin_id)
        picks += _convert_picks(event_id, event, origin)
        if origin is None or _drop_out_of_range(origin.time) is None:
            continue
        is_located = origin.latitude is not None and origin.longitude is not None
        latitude, longitude = (origin.latitude, origin.longitude) if is_located else (None, None)
        depth_km = None if origin.depth is None else origin.depth / 1000
        magnitude = getattr(_find_preferred(event.magnitudes, event.preferred_magnitude_id), "mag", None)
        events.append(Event(event_id, origin.time, latitude, longitude, depth_km, magnitude))
    return picks, events


def _to_rows(rows: Any, keyword: str) -> list[Any]:
    if isinstance(rows, str | bytes) or hasattr(rows, "__fspath__"):
        reader = "obspy.read_inventory" if keyword == "stations" else "obspy.read_events"
        raise TypeError(f"{keyword} takes objects, not the name {rows!r}. Read the file first, as with {reader}.")
    return [] if rows is None else [rows] if _is_obspy_event(rows) else list(rows)


def add_catalog(job: _engine.Job, picks: Picks, events: Events) -> bool:
    """Returns whether the job has picks. A Catalog that is given as one of the two also stands for the other."""
    pick_rows, event_rows = _to_rows(picks, "picks"), _to_rows(events, "events")
    if pick_rows and _is_obspy_event(pick_rows[0]):
        pick_list, event_list = _convert_catalog(pick_rows)
        if not pick_list:
            raise _engine.UsageError("The catalogue that is given as picks has none.")
    else:
        pick_list, event_list = [(Pick(*row), None) for row in pick_rows], []
    if event_rows and _is_obspy_event(event_rows[0]):
        event_picks, event_list = _convert_catalog(event_rows)
        pick_list = pick_list or event_picks
    elif event_rows:
        event_list = [Event(*row) for row in event_rows]

    for (event, trace, phase, time, weight), time_weight in pick_list:
        _engine.add_pick(job, str(event), str(trace), phase, _format_time(time), weight, time_weight)
    for event_id, count in Counter(str(event.id) for event in event_list).most_common(1):
        if count > 1:
            raise _engine.UsageError(f"{count} events have the id {event_id}.")
    for identifier, origin_time, latitude, longitude, depth_km, magnitude in event_list:
        _engine.add_event(job, str(identifier), _format_time(origin_time), latitude, longitude, depth_km, magnitude)
    return bool(pick_list)


def _convert_inventory(inventory: Inventory) -> Iterator[Station]:
    for network in inventory.networks:
        for station in network.stations:
            start, end = _drop_out_of_range(station.start_date), _drop_out_of_range(station.end_date)
            yield Station(
                network.code, station.code, station.latitude, station.longitude, station.elevation, start, end
            )


def add_stations(job: _engine.Job, stations: Stations) -> None:
    rows: Any = stations
    for row in _convert_inventory(rows) if hasattr(rows, "networks") else _to_rows(rows, "stations"):
        network, code, latitude, longitude, elevation_m, start, end = Station(*row)
        _engine.add_station(
            job, network, code, latitude, longitude, elevation_m, _format_time(start), _format_time(end)
        )
