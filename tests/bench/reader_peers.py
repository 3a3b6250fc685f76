"""Times laglens's readers beside ObsPy, NumPy and SciPy on the same files.

Usage: python3 tests/bench/reader_peers.py build/bin/laglens-bench [FORMAT...]
"""

import argparse
import csv
import os
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import obspy  # type: ignore[import-untyped]
from scipy.io import wavfile  # type: ignore[import-untyped]

Reader = Callable[[str], object]


def read_wav(path: str) -> object:
    """Floats in [-1, 1), as laglens gives them."""
    return wavfile.read(path)[1] * np.float32(1 / 32768)


# ObsPy is given the format, so it skips the detection that laglens performs.
# It has no reader for miniSEED 3, so that row has no peer.
PEERS: dict[str, tuple[str, Reader]] = {
    "mseed2": ("obspy.read", partial(obspy.read, format="MSEED")),
    "sac": ("obspy.read", partial(obspy.read, format="SAC")),
    "sacxy": ("obspy.read", partial(obspy.read, format="SACXY")),
    "segy": ("obspy.read", partial(obspy.read, format="SEGY")),
    "su": ("obspy.read", partial(obspy.read, format="SU", byteorder=">")),
    "slist": ("obspy.read", partial(obspy.read, format="SLIST")),
    "csv": ("numpy.loadtxt", partial(np.loadtxt, delimiter=",", skiprows=1)),
    "npy": ("numpy.load", np.load),
    "npyrows": ("numpy.load", np.load),
    "wav": ("scipy.io.wavfile", read_wav),
}


def measure_median_ms(read: Reader, path: Path) -> float:
    """Return the median time of several runs, after one warm-up run."""
    times: list[float] = []
    while len(times) < 4 or (len(times) < 16 and sum(times) < 1500):
        start = time.perf_counter()
        read(str(path))
        times.append(1000 * (time.perf_counter() - start))
    return statistics.median(times[1:])


def measure_laglens_ms(bench: str, workload: str, directory: str) -> float:
    """Runs one row of laglens-bench, which leaves its file in `directory`."""
    table = subprocess.run(
        [bench, workload],
        env={**os.environ, "LAGLENS_BENCH_FILES": directory},
        capture_output=True,
        text=True,
        check=True,
    ).stdout
    return float(next(csv.DictReader(table.splitlines()))["resident_ms"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bench", help="path of laglens-bench")
    parser.add_argument("formats", nargs="*", help=", ".join(PEERS))
    arguments = parser.parse_args()
    if unknown := set(arguments.formats) - set(PEERS):
        parser.error(f"no peer reads {', '.join(sorted(unknown))}")

    print("workload,laglens_ms,peer,peer_ms,ratio")
    for name in arguments.formats or PEERS:
        peer, read = PEERS[name]
        for workload in (f"read-{name}-small", f"read-{name}-large"):
            with tempfile.TemporaryDirectory() as directory:
                laglens_ms = measure_laglens_ms(arguments.bench, workload, directory)
                peer_ms = measure_median_ms(read, Path(directory, workload))
            print(f"{workload},{laglens_ms:.3f},{peer},{peer_ms:.3f},{peer_ms / laglens_ms:.1f}")


if __name__ == "__main__":
    main()
