"""Ambient-noise correlation and velocity change."""

import numpy as np
import obspy
import pytest

import laglens

START = obspy.UTCDateTime("2024-03-01")


def make_stream(changes, hour_count):
    """Returns the start of each day at three stations, whose echoes of one noise arrive earlier by each of `changes`."""
    random = np.random.default_rng(1)
    frequencies = np.fft.rfftfreq(18_000 * hour_count, 0.2)
    delays, gains = random.uniform(5, 60, (3, 30)), random.normal(size=(3, 30))
    stream = obspy.Stream()
    for day, change in enumerate(changes):
        spectrum = np.fft.rfft(random.normal(size=18_000 * hour_count))
        for index, code in enumerate("ABC"):
            echoes = gains[index] @ np.exp(-2j * np.pi * np.outer(delays[index] * (1 - change), frequencies))
            header = {
                "network": "XX",
                "station": code,
                "channel": "MHZ",
                "delta": 0.2,
                "starttime": START + 86_400 * day,
            }
            stream += obspy.Trace(np.fft.irfft(spectrum * (5 + echoes)), header)
    return stream


def test_velocity_change_recovers_imposed_values(backend):
    changes = [0, -0.003, 0.001]
    options = {"band": (0.2, 1.5), "coda": (5, 50), "baseline": (START, START + 1), "backend": backend}
    result = laglens.pairs(make_stream(changes, 12), report="velocity-change", **options)
    np.testing.assert_allclose(result["dv_v"], np.tile(changes, 3), atol=2e-4)
    np.testing.assert_allclose(result.average["dv_v"], changes, atol=1e-4)
    assert result.average["utc"][1] == np.datetime64("2024-03-02")
    assert result.stacks.shape[:2] == (3, 3)


def test_default_range_widens_for_a_large_velocity_change(backend):
    changes = [0, -0.003, -0.016]
    options = {"band": (0.2, 1), "coda": (5, 30), "baseline": (START, START + 1), "backend": backend}
    stream = make_stream(changes, 4)
    result = laglens.pairs(stream, report="velocity-change", **options)
    np.testing.assert_allclose(result.average["dv_v"], changes, atol=5e-4)
    assert not result["at_edge"].any()
    limited = laglens.pairs(stream, report="velocity-change", max_stretch=1, **options)
    assert list(limited["at_edge"]) == [0, 0, 1] * 3


def test_stack_list_has_dates_distances_and_exclusions(backend):
    stations = [
        obspy.core.inventory.Station(code, 0, longitude, 0) for code, longitude in zip("ABC", (0, 0.1, 1), strict=True)
    ]
    inventory = obspy.Inventory([obspy.core.inventory.Network("XX", stations)])
    options = {"length": 600, "max_lag": 20, "stack_length": 86_400, "max_distance": 20, "backend": backend}
    result = laglens.pairs(make_stream([0, 0], 1), report="windowed", stations=inventory, exclude=[(0, 301)], **options)
    assert result.stacks.shape == (2, 1, 201)
    assert list(result.stack_list["windows"]) == [9, 11]
    assert result.stack_list["distance_km"] == pytest.approx(11.132, abs=0.001)
    np.testing.assert_array_equal(result.stacks.ravel(), result["score"])
