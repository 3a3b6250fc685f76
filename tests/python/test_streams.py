"""Compares results for ObsPy streams with the command line's results for the same data in files."""

from datetime import UTC

import numpy as np
import obspy
import pytest

import laglens

START = obspy.UTCDateTime("2024-02-29T23:59:00.25")


@pytest.fixture
def stream(random, tmp_path):
    """Three stations with different start times, with events at 20, 70 and 150 s, and a gap in the first."""
    traces = []
    for index, station in enumerate("ABC"):
        counts, event = random.normal(2e8, 100, 10_000), random.normal(0, 500, 150)
        for second in (20, 70, 150):
            counts[50 * second + 10 * index :][:150] += event
        header = {"network": "XX", "station": station, "channel": "HHZ", "sampling_rate": 50, "starttime": START}
        traces.append(obspy.Trace(counts.astype("i4"), header).slice(START + index))
    all_traces = obspy.Stream([traces[0].slice(START + 110), *traces[1:], traces[0].slice(START, START + 100)]).sort()
    all_traces.write(tmp_path / "day.mseed")
    return all_traces


def test_a_template_stream(stream, backend, tmp_path, assert_same_as_command):
    template = obspy.Stream(
        [
            trace.slice(START + 20 + index / 5, START + 23 + index / 5)
            for index, trace in enumerate(stream.copy().merge())
        ]
    )
    template = template.split()
    template.write(tmp_path / "event.mseed")
    result = laglens.scan(stream, {"event": template}, threshold=0.6, backend=backend)
    assert_same_as_command(result, "scan day.mseed --kernels event.mseed --threshold 0.6")
    seconds = (result["utc"] - np.datetime64(START.datetime)) / np.timedelta64(1, "s")
    assert seconds == pytest.approx([20, 70, 150], abs=0.01)
    assert laglens.scan(stream, template, threshold=0.6)["kernel"].tolist() == [0, 0, 0]


def test_windows_filters_and_times(stream, backend, assert_same_as_command):
    windows = [laglens.Window("e", f"XX.{station}..HHZ", START + 20, 3) for station in "ABC"]
    for start in (
        START + 5,
        (START + 5).datetime,
        (START + 5).datetime.replace(tzinfo=UTC),
        np.datetime64((START + 5).ns, "ns"),
    ):
        result = laglens.scan(
            stream, windows=windows, band=(2, 15), from_=start, exclude=[(START + 149, START + 151)], backend=backend
        )
        assert len(result) == 2
    window_options = " ".join(f"--window e {window.trace} {window.start} 3" for window in windows)
    assert_same_as_command(
        result, f"scan day.mseed {window_options} --band 2 15 --from {START + 5} --exclude {START + 149} {START + 151}"
    )


@pytest.mark.parametrize("fill_value", [0, "latest", "interpolate"])
def test_a_filled_gap_is_a_gap(stream, fill_value):
    options = {"windows": [laglens.Window("e", "XX.A..HHZ", START + 20, 3)], "band": (2, 15), "threshold": 0.3}
    expected = laglens.scan(stream, **options)
    actual = laglens.scan(stream.copy().merge(fill_value=fill_value), **options)
    assert len(expected) > 3
    assert actual["sample"].tolist() == expected["sample"].tolist()
    assert actual["score"] == pytest.approx(expected["score"], abs=1e-4)


def test_merged_stream_matches_segmented_stream(stream):
    merged = stream.copy().merge()
    assert np.ma.is_masked(merged[0].data)
    options = {"windows": [("e", "XX.A..HHZ", START + 20, 3)], "band": (2, 15), "channels": "*.A.*", "surface": True}
    segmented, masked, reversed_ = (laglens.scan(signal, **options) for signal in (stream, merged, stream[::-1]))
    assert (
        segmented["sample"].tolist() == masked["sample"].tolist() == reversed_["sample"].tolist() == [1000, 3500, 7500]
    )
    assert np.isnan(segmented.surface[0, 5000:5500]).all()
    np.testing.assert_allclose(masked.surface, segmented.surface, atol=2e-4)


def test_a_kernel_at_another_rate_is_resampled(stream):
    kernel = stream[0].copy().detrend().resample(100).slice(START + 20, START + 23)
    result = laglens.scan(stream.select(station="A"), kernel, threshold=0.7)
    assert result["sample"].tolist() == [1000, 3500, 7500]
    assert result["kernel"][0] == "XX.A..HHZ"
    assert "from 100 Hz to 50 Hz" in result.notes[0]


def test_events_of_one_channel_are_items(stream):
    channel = stream.select(station="B")[0]
    events = obspy.Stream([channel.slice(START + second, START + second + 5) for second in (19, 68.8)])
    result = laglens.pairs(events, refine="none")
    assert (result["second"][0], result["lag_samples"][0]) == ("XX.B..HHZ (2)", 10)
    assert result["lag_s"][0] == pytest.approx(50)


def test_dict_of_streams_keeps_channels_separate(stream):
    kernel = stream.select(station="B").slice(START + 20, START + 23)
    result = laglens.scan({"day": stream}, kernel, threshold=0.999)
    assert result["trace"].tolist() == ["day:XX.B..HHZ"]


def test_traces_without_id_are_not_merged(random):
    samples = random.normal(size=(2, 1000))
    result = laglens.scan(obspy.Stream([obspy.Trace(row) for row in samples]), samples[1, 200:300])
    assert (result["trace"].tolist(), result["sample"].tolist()) == ([1], [200])


@pytest.mark.parametrize("report", ["lags", "families", "arrivals", "windowed"])
def test_reports_of_pairs(stream, report, backend, assert_same_as_command):
    windows = [(f"e{second}", "XX.B..HHZ", START + second, 4) for second in (20, 70, 150) if report != "windowed"]
    window_options = " ".join("--window {} {} {} {}".format(*window) for window in windows)
    result = laglens.pairs(stream, windows=windows, report=report, max_lag=0.5, highpass=1, backend=backend)
    assert_same_as_command(result, f"pairs day.mseed {window_options} --report {report} --max-lag 0.5 --highpass 1")


def test_template_channels_match_ids_of_any_spelling(stream):
    template = stream.select(station="[BC]").slice(START + 20, START + 23).copy()
    template[0].stats.location, template[0].stats.station = "--", "b"
    template[1].stats.location = "00"
    result = laglens.scan(stream, template, threshold=0.999)
    assert result["channels"].tolist() == [2]
    assert any("XX.C.00.HHZ to XX.C..HHZ" in warning for warning in result.notes)


def test_a_channel_stays_in_its_template_after_a_change_of_location(stream):
    template = stream.select(station="[BC]").slice(START + 20, START + 23)
    channel = stream.select(station="C")[0]
    later = channel.slice(START + 50).copy()
    later.stats.location = "00"
    signal = stream.select(station="B") + channel.slice(endtime=START + 49.98) + later
    assert laglens.scan(signal, template, threshold=0.8)["channels"].tolist() == [2, 2, 2]


def test_masked_channels_give_the_default_threshold_of_gaps(random):
    traces, template = obspy.Stream(), obspy.Stream()
    for index, station in enumerate("ABCDEF"):
        samples, event = random.normal(size=200_000), random.normal(size=100)
        for position in range(20_000, 180_000, 4000):
            samples[position : position + 100] += 0.45 * event
        header = {"station": station, "sampling_rate": 50, "starttime": START}
        trace = obspy.Trace(samples, header)
        traces.extend([trace] if index < 3 else [trace.slice(START, START + 100), trace.slice(START + 3900)])
        template += obspy.Trace(event, header)
    expected = laglens.scan(traces, template, backend="cpu")
    assert len(expected) > 30
    np.testing.assert_array_equal(laglens.scan(traces.merge(), template, backend="cpu")["sample"], expected["sample"])
