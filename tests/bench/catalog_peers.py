#!/usr/bin/env python3
"""Times the reading of a QuakeML file that ObsPy has written, in `laglens catalog` and in ObsPy.

Usage: catalog_peers.py LAGLENS [EVENT_COUNT]
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import obspy
from obspy.core import event as quakeml

PICKS_PER_EVENT = 10


def make_event(index: int) -> quakeml.Event:
    origin_time = obspy.UTCDateTime("2024-03-01") + 60 * index
    picks = [
        quakeml.Pick(
            time=origin_time + 1 + number / 4,
            waveform_id=quakeml.WaveformStreamID("XX", f"S{number // 2}", "00", "HHN" if number % 2 else "HHZ"),
            phase_hint="S" if number % 2 else "P",
            evaluation_mode="manual",
        )
        for number in range(PICKS_PER_EVENT)
    ]
    arrivals = [quakeml.Arrival(pick_id=pick.resource_id, phase=pick.phase_hint, time_weight=1) for pick in picks]
    origin = quakeml.Origin(time=origin_time, latitude=40, longitude=20, depth=5000, arrivals=arrivals)
    return quakeml.Event(origins=[origin], magnitudes=[quakeml.Magnitude(mag=1.5)], picks=picks)


def main(program: str, event_count: int = 10_000) -> None:
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "events.xml"
        obspy.Catalog([make_event(index) for index in range(event_count)]).write(path, "QUAKEML")

        start = time.perf_counter()
        listing = subprocess.run([program, "catalog", path], capture_output=True, check=True).stdout
        laglens_seconds = time.perf_counter() - start

        start = time.perf_counter()
        catalog = obspy.read_events(path, "QUAKEML")
        obspy_seconds = time.perf_counter() - start

        if listing.count(b"\n") - 1 != sum(len(event.picks) for event in catalog):
            sys.exit("The two readers give different numbers of picks.")
        print(f"{event_count} events, {path.stat().st_size / 1e6:.0f} MB: laglens {laglens_seconds:.2f} s,", end=" ")
        print(f"ObsPy {obspy.__version__} {obspy_seconds:.1f} s, ratio {obspy_seconds / laglens_seconds:.0f}")


if __name__ == "__main__":
    main(sys.argv[1], *map(int, sys.argv[2:]))
