"""Times the CPU's scans beside each other and beside matchedfilter from PyPI, and prints their ratios.

    python tests/bench/cpu_ratios.py build/bin/laglens-bench

Each time is the lowest of five medians, alternating between the programs. matchedfilter gets the two halves of the
signal as one complex series, and a thread for each core. Its forward FFTs are not timed, and it does not normalise.
"""

import csv
import os
import statistics
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import matchedfilter
import numpy as np

SAMPLE_COUNT, KERNEL_COUNT, KERNEL_LENGTH = 1_800_000, 64, 500
NETWORK_SCORE_COUNT = 270_000 * 30 * 100
THREAD_COUNT = len(os.sched_getaffinity(0))


def time_peer_ms(fft_size: int) -> float:
    random = np.random.default_rng(1)
    block_count = round(SAMPLE_COUNT / 2 / (fft_size - KERNEL_LENGTH + 1) / THREAD_COUNT)
    filters = [
        matchedfilter.MatchedFilter(fft_size, ndata=block_count, ntemplates=KERNEL_COUNT) for _ in range(THREAD_COUNT)
    ]
    for peer in filters:
        blocks = random.normal(size=(block_count, fft_size, 2)) @ [1, 1j]
        peer.set_templates(np.fft.fft(random.normal(size=(KERNEL_COUNT, KERNEL_LENGTH)), fft_size).astype("c8"))
        peer.set_data(np.fft.fft(blocks).astype("c8"))
    times = []
    with ThreadPoolExecutor(THREAD_COUNT) as executor:
        for _ in range(8):
            start = time.perf_counter()
            list(executor.map(lambda peer: peer.run(binsize=fft_size, threshold=1e9), filters))
            times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times[1:])


def time_rows_ms() -> dict[str, float]:
    command = [sys.argv[1], "scan", "scan-default", "network-default"]
    table = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    times = {row["workload"]: float(row["resident_ms"]) for row in csv.DictReader(table.splitlines())}
    return times | {"matchedfilter": min(map(time_peer_ms, (1024, 2048, 4096, 8192)))}


rounds = [time_rows_ms() for _ in range(5)]
ms = {name: min(times[name] for times in rounds) for name in rounds[0]}
print(", ".join(f"{name} {value:.1f} ms" for name, value in ms.items()))
print(f"matchedfilter / scan: {ms['matchedfilter'] / ms['scan']:.2f}")
print(f"scan-default / scan: {ms['scan-default'] / ms['scan']:.2f}")
score_ratio = NETWORK_SCORE_COUNT / (SAMPLE_COUNT * KERNEL_COUNT)
print(f"Scores per second, network-default / scan: {score_ratio * ms['scan'] / ms['network-default']:.2f}")
