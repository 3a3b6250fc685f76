"""Compares times with ground truth for traces with different start times or subsample restarts."""

import numpy as np
import obspy
import pytest

import laglens

START = obspy.UTCDateTime("2024-03-01")


def make_noise(seed):
    """Returns band-limited noise as a function of time in seconds."""
    cycles, phases = np.random.default_rng(seed).uniform([[[2]], [[0]]], [[[12]], [[7]]], (2, 300, 1))
    return lambda times: np.sin(2 * np.pi * cycles * times + phases).sum(axis=0)


def make_events(seed, *starts):
    """Returns a function of time: the same 2 s waveform at each of `starts`, plus low-level noise."""
    waveform, background = make_noise(seed), make_noise(seed + 100)
    return lambda times: (
        background(times) / 100
        + sum(waveform(times - onset) * np.exp(-4 * (times - onset - 1) ** 2) for onset in starts)
    )


def sample_stream(station, waveform, *spans):
    """Samples `waveform` at 100 Hz, with one trace per (start, seconds) in `spans`."""
    header = {"station": station, "sampling_rate": 100}
    return obspy.Stream(
        [
            obspy.Trace(waveform(start + np.arange(100 * seconds) / 100), header | {"starttime": START + start})
            for start, seconds in spans
        ]
    )


def get_match_seconds(result):
    return (result["utc"] - np.datetime64(START.datetime)) / np.timedelta64(1, "s")


def make_event_windows(*stations):
    return [("k", f".{station}..", START + 10 + station_index / 2, 2) for station_index, station in enumerate(stations)]


@pytest.mark.parametrize("slack", [1, 10, 32])
@pytest.mark.parametrize("separation", [None, 0.02])
def test_slack_preserves_match_position(backend, slack, separation):
    stream = obspy.Stream()
    for station_index, station in enumerate("ABC"):
        stream += sample_stream(
            station,
            make_events(station_index, 10 + station_index / 2, 30 + station_index / 2 + (station_index - 1) / 100),
            (0, 40),
        )
    options = {"slack": slack, "separation": separation, "threshold": 0.999, "backend": backend}
    result = laglens.scan(stream, windows=make_event_windows(*"ABC"), **options)
    assert result["sample"].tolist() == [1000, 3000]
    assert result["time_s"] == pytest.approx([10, 30], abs=1e-4)


def test_a_template_that_lacks_its_earliest_channel(backend):
    template, streams = obspy.Stream(), []
    for station_index, (station, start) in enumerate((("A", 0), ("B", 0.009), ("C", 0))):
        template += sample_stream(
            station, make_events(station_index, 10 + station_index / 2), (10 + station_index / 2, 2)
        )
        streams.append(sample_stream(station, make_events(station_index, 30 + station_index / 2), (start, 40)))
    for stream in (streams[1] + streams[2], streams[2] + streams[1]):
        assert get_match_seconds(laglens.scan(stream, template, top=1, backend=backend)) == pytest.approx(
            [30], abs=1e-3
        )


@pytest.mark.parametrize(
    ("limits", "early", "late"),
    [
        ({"exclude": [(29, 33)]}, [10, 50], [110.5, 130.5, 150.5]),
        ({"exclude": [(129, 133)]}, [10, 30, 50], [110.5, 150.5]),
        ({"exclude": [(START + 29, START + 33)]}, [10, 50], [110.5, 150.5]),
        ({"from_": 20, "to": 140}, [30, 50], [110.5, 130.5]),
    ],
)
def test_network_time_limits_use_the_same_origin_as_time_s(backend, limits, early, late):
    stream = sample_stream("A", make_events(0, 10, 30, 50), (0, 60)) + sample_stream(
        "B", make_events(1, 10.5, 30.5, 50.5), (-100, 160)
    )
    windows = [*make_event_windows(*"AB"), ("late", ".B..", START + 10.5, 2), ("late", ".A..", START + 10.6, 1)]
    result = laglens.scan(stream, windows=windows, threshold=0.99, backend=backend, **limits)
    assert result["time_s"] == pytest.approx(early + late, abs=1e-3)


def interpolate_peak_lag(result):
    best = result["score"].argmax()
    curve = np.polyfit(result["lag_s"][best - 1 : best + 2], result["score"][best - 1 : best + 2], 2)
    return -curve[1] / curve[0] / 2


def test_windowed_lags_include_a_fraction_of_a_sample():
    stream = sample_stream("A", make_noise(1), (0, 100)) + sample_stream("B", make_noise(1), (0.073, 100))
    result = laglens.pairs(stream, report="windowed", length=40, max_lag=0.05)
    np.testing.assert_allclose(result["lag_s"], np.arange(-5, 6) / 100 + 0.003, atol=1e-9)
    assert interpolate_peak_lag(result) == pytest.approx(0, abs=3e-4)


def test_windowed_lags_after_a_restart():
    stream = sample_stream("A", make_noise(1), (0, 5), (6.0045, 100)) + sample_stream(
        "B", make_noise(1), (0, 5), (5.9955, 100)
    )
    result = laglens.pairs(stream, report="windowed", length=10, max_lag=0.05)
    assert interpolate_peak_lag(result) == pytest.approx(0, abs=3e-4)


def test_sliding_past_a_restart(backend):
    stream = sample_stream("A", make_events(1, 1), (1, 2)) + sample_stream(
        "B", make_events(1, 30), (0, 10), (11.0045, 40)
    )
    windows = [("a", ".A..", 0, 2), ("b", ".B..", 0, 2)]
    result = laglens.pairs(stream, windows=windows, sliding=True, backend=backend)
    assert result["lag_s"] == pytest.approx([29], abs=3e-4)


def test_a_network_follows_its_stations_restarts(backend):
    """Each repeat scores as in a scan of its segment alone, for a template from a stream or from windows."""
    random = np.random.default_rng(5)
    segments = [obspy.Stream() for _ in range(6)]
    for station_index, station in enumerate("ABCDE"):
        waveform = make_events(station_index, *(10 + 20 * np.arange(6) + station_index / 2))
        for index, segment in enumerate(segments):
            segment += sample_stream(station, waveform, (20 * index + 5 + random.uniform(-0.01, 0.01), 15))
    full_stream = sum(segments, obspy.Stream())
    windows = [
        ("k", f".{station}..", START + 50 + station_index / 2, 2) for station_index, station in enumerate("ABCDE")
    ]
    template = obspy.Stream()
    for trace, (_, _, start, _) in zip(segments[2], windows, strict=True):
        template += trace.slice(start, start + 1.99)
    segment_results = [laglens.scan(segment, template, top=1, backend=backend) for segment in segments]
    for kernel in ({"kernels": template}, {"windows": windows}):
        full_result = laglens.scan(full_stream, threshold=0.8, backend=backend, **kernel)
        assert full_result["score"][2] == pytest.approx(1, abs=1e-4)
        assert get_match_seconds(full_result) == pytest.approx(
            [get_match_seconds(result)[0] for result in segment_results], abs=1e-5
        )
        for column in ("score", "score_.B..", "score_.E.."):
            assert full_result[column] == pytest.approx([result[column][0] for result in segment_results], abs=1e-4)


def test_a_channel_of_noise_does_not_move_a_match_with_slack(backend):
    stream = sample_stream("D", make_noise(9), (0, 70))
    for station_index, station in enumerate("ABC"):
        stream += sample_stream(
            station, make_events(station_index, *(np.array([10, 30, 50]) + station_index / 2)), (0, 70)
        )
    result = laglens.scan(
        stream, windows=make_event_windows(*"ABCD"), slack=10, threshold=0.7, refine="none", backend=backend
    )
    assert result["time_s"].tolist() == [10, 30, 50]


def test_a_match_in_a_gap_of_its_earliest_channel(backend):
    stream = sample_stream("A", make_events(0, 10), (0, 15), (16.0045, 5), (40, 5))
    for station_index, station in ((1, "B"), (2, "C")):
        stream += sample_stream(
            station, make_events(station_index, 10 + station_index / 2, 30 + station_index / 2), (0, 45)
        )
    result = laglens.scan(stream, windows=make_event_windows(*"ABC"), threshold=0.9, backend=backend)
    assert get_match_seconds(result) == pytest.approx([10, 30], abs=3e-4)
