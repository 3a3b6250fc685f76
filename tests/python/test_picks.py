"""Compares results for the `picks` and `events` arguments with ground truth and with the command line."""

import numpy as np
import obspy
import pytest

import laglens

START = obspy.UTCDateTime("2024-03-01")
TRACE_ID = "XX.A..HHZ"
ONSETS_S = {1: 12.0, 2: 42.03, 3: 71.98}
EVENTS = [laglens.Event(event, START + 30 * event - 20, 40 + (event == 3), 20, 5) for event in ONSETS_S]
PICKS = [(event, TRACE_ID, "P", START + 30 * event - 18) for event in ONSETS_S]


@pytest.fixture
def stream(random):
    samples = random.normal(size=9000) / 1000
    waveform = np.convolve(random.normal(size=50), np.hanning(11))
    for onset_s in ONSETS_S.values():
        samples[round(100 * onset_s) :][: len(waveform)] += waveform
    header = {"network": "XX", "station": "A", "channel": "HHZ", "sampling_rate": 100, "starttime": START}
    return obspy.Stream([obspy.Trace(samples, header)])


def test_differential_times_match_ground_truth(stream, backend, tmp_path, assert_same_as_command):
    result = laglens.pairs(stream, report="differential-times", picks=PICKS, events=EVENTS, backend=backend)
    assert list(zip(result["event1"], result["event2"], strict=True)) == [("1", "2"), ("1", "3"), ("2", "3")]
    assert result["dt_s"] == pytest.approx([-0.03, 0.02, 0.05], abs=1e-3)

    stream.write(tmp_path / "a.mseed")
    pick_rows = [",".join(map(str, pick)) for pick in PICKS]
    (tmp_path / "picks.csv").write_text("\n".join(["event,channel,phase,time", *pick_rows]))
    event_rows = [f"{event.id},{event.origin_time}" for event in EVENTS]
    (tmp_path / "events.csv").write_text("\n".join(["event,origin_time", *event_rows]))
    assert_same_as_command(result, "pairs a.mseed --report differential-times --picks picks.csv --events events.csv")


def test_max_distance_limits_the_event_pairs(stream):
    result = laglens.pairs(stream, report="differential-times", picks=PICKS, events=EVENTS, max_distance=50)
    assert (result["event1"].tolist(), result["event2"].tolist()) == (["1"], ["2"])


def test_picks_make_kernels(stream):
    result = laglens.scan(stream, picks=PICKS[:1], before=0.1, length=0.8, threshold=0.9)
    assert result["kernel"].tolist() == ["1"] * 3
    assert result["sample"].tolist() == [1190, 4193, 7188]


@pytest.mark.parametrize(
    ("events", "message"),
    [
        ([], "`events`"),
        ([(1, START), ("1", START)], "2 events have the id 1"),
        ([(1, 10.0)], "must be a date"),
        ([laglens.Event(1, START, latitude=40)], "a latitude and a longitude"),
    ],
)
def test_invalid_events_are_reported(stream, events, message):
    with pytest.raises(laglens.UsageError, match=message):
        laglens.pairs(stream, report="differential-times", picks=PICKS, events=events)
