"""Compares ObsPy's Catalog and Inventory as arguments with the same files on the command line."""

import csv
from collections.abc import Callable
from pathlib import Path

import numpy as np
import obspy
import pytest
from obspy.core import event as quakeml
from obspy.core import inventory as stationxml

import laglens

START = obspy.UTCDateTime("2024-03-01")
CompareWithCommand = Callable[[laglens.Result, str], None]


@pytest.fixture
def stream(random: np.random.Generator, tmp_path: Path) -> obspy.Stream:
    """Two events, 30 s apart, on all channels but XX.B..HHE."""
    traces = []
    for station, channel in [("A", "HHZ"), ("B", "HHZ"), ("B", "HHN"), ("B", "HHE")]:
        samples, waveform = random.normal(size=6000), random.normal(size=400) * (0 if channel == "HHE" else 20)
        samples[1000:1400] += waveform
        samples[4000:4400] += waveform
        header = {"network": "XX", "station": station, "channel": channel, "sampling_rate": 100, "starttime": START}
        traces.append(obspy.Trace(samples, header))
    obspy.Stream(traces).write(tmp_path / "data.mseed")
    return obspy.Stream(traces)


def make_event(name: str, origin_time: obspy.UTCDateTime) -> quakeml.Event:
    def make_pick(seed_id: str, phase: str | None, seconds: float, status: str | None = None) -> quakeml.Pick:
        waveform_id = quakeml.WaveformStreamID(seed_string=seed_id)
        return quakeml.Pick(
            time=origin_time + seconds, waveform_id=waveform_id, phase_hint=phase, evaluation_status=status
        )

    picks = [
        make_pick("XX.A..HHZ", "P", 1.5, "rejected"),
        make_pick("XX.A..HHZ", "P", 2),
        make_pick("XX.B..HHZ", "P", 2),
        make_pick("XX.B..HHN", None, 3),
        make_pick("XX.B..HHN", "IAML", 4),
    ]
    arrivals = [quakeml.Arrival(pick_id=picks[3].resource_id, phase="S")]
    origins = [
        quakeml.Origin(time=origin_time - 5, latitude=0, longitude=0),
        quakeml.Origin(time=origin_time, latitude=40, longitude=20, depth=5000, arrivals=arrivals),
    ]
    return quakeml.Event(
        resource_id=f"smi:local/event/{name}", origins=origins, picks=picks, preferred_origin_id=origins[1].resource_id
    )


@pytest.fixture
def catalog(tmp_path: Path) -> obspy.Catalog:
    events = obspy.Catalog([make_event("01", START + 8), make_event("2", START + 38.02)])
    events.write(tmp_path / "events.xml", "QUAKEML")
    return events


def test_catalog_and_inventory_make_templates(
    stream: obspy.Stream,
    catalog: obspy.Catalog,
    backend: str,
    tmp_path: Path,
    assert_same_as_command: CompareWithCommand,
) -> None:
    station = stationxml.Station("B", 40.1, 20, 300, end_date=obspy.UTCDateTime("2599-12-31"))
    inventory = obspy.Inventory([stationxml.Network("XX", [station])], "test")
    inventory.write(tmp_path / "stations.xml", "STATIONXML")
    result = laglens.scan(
        stream, picks=catalog, stations=inventory, phase_channels="P=Z,S=NE", min_snr=3, threshold=0.9, backend=backend
    )
    assert result["kernel"].tolist() == ["1", "1", "2", "2"]
    channels = [row for row in result.template_channels if row.template == "1"]
    assert [(row.channel, row.phase, "SNR" in row.dropped) for row in channels] == [
        ("XX.A..HHZ", "P", False),
        ("XX.B..HHZ", "P", False),
        ("XX.B..HHN", "S", False),
        ("XX.B..HHE", "S", True),
    ]
    assert [row.distance_km for row in channels[:2]] == [None, pytest.approx(11.1035, abs=1e-3)]

    options = "--phase-channels P=Z,S=NE --min-snr 3 --threshold 0.9 --template-channels channels.csv"
    assert_same_as_command(result, f"scan data.mseed --picks events.xml --stations stations.xml {options}")
    rows = csv.DictReader((tmp_path / "channels.csv").read_text().splitlines())
    assert [row["dropped"] for row in rows] == [row.dropped for row in result.template_channels]


def test_catalog_supplies_picks_and_events(
    stream: obspy.Stream, catalog: obspy.Catalog, backend: str, assert_same_as_command: CompareWithCommand
) -> None:
    for result in (
        laglens.pairs(stream, report="differential-times", picks=catalog, backend=backend),
        laglens.pairs(stream, report="differential-times", events=catalog, backend=backend),
    ):
        assert result["dt_s"] == pytest.approx([0.02] * 3, abs=1e-3)
        assert_same_as_command(result, "pairs data.mseed --report differential-times --picks events.xml")


def test_one_event_is_one_template(stream: obspy.Stream, catalog: obspy.Catalog) -> None:
    assert laglens.scan(stream, picks=catalog[1], threshold=0.9)["kernel"].tolist() == ["2", "2"]


def test_invalid_arguments_are_reported(stream: obspy.Stream, catalog: obspy.Catalog) -> None:
    with pytest.raises(TypeError, match="read_events"):
        laglens.scan(stream, picks="events.xml")
    with pytest.raises(laglens.UsageError, match="Station A needs a latitude"):
        laglens.scan(stream, picks=catalog, stations=[laglens.Station("XX", "A", 120, 40)])
    with pytest.raises(laglens.UsageError, match="phase_lengths"):
        laglens.scan(stream, picks=catalog, phase_lengths="4")
