"""Threads, signals, forks, a failing GPU and the manual's examples."""

import doctest
import os
import signal
import subprocess
import sys
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import laglens


def run_script(script, **environment):
    preamble = "import laglens, os, numpy as np\nitems = np.random.default_rng(1).normal(size=(20, 500))\n"
    command = [sys.executable, "-B", "-c", preamble + textwrap.dedent(script)]
    process = subprocess.run(
        command, env=os.environ | environment, capture_output=True, text=True, timeout=120, check=False
    )
    assert process.returncode == 0, process.stderr
    assert "nanobind" not in process.stderr
    return process


def test_sigint_cancels_long_job(random):
    """The timer's thread can only run if the GIL is released."""
    items = random.normal(size=(30_000, 1024)).astype("f4")
    threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        laglens.pairs(items, top=1, backend="cpu")
    assert laglens.pairs([items[0], items[0]])["score"][0] == pytest.approx(1, abs=1e-5)


def test_threads_share_the_engine(backend, random):
    samples = random.normal(size=50_000)
    cached = laglens.Kept(samples)
    positions = list(range(0, 40_000, 1000))
    with ThreadPoolExecutor(4) as pool:
        results = pool.map(
            lambda position: laglens.scan(cached, samples[position : position + 100], top=1, backend=backend), positions
        )
        assert [result["sample"][0] for result in results] == positions


def test_runs_in_forked_child():
    run_script("""
        import multiprocessing
        expected = laglens.pairs(items)["lag_samples"]
        with multiprocessing.get_context("fork").Pool(2) as pool:
            assert all((result["lag_samples"] == expected).all() for result in pool.map(laglens.pairs, [items] * 4))
    """)


def test_gpu_failure_falls_back_to_cpu(get_build_path):
    script = """
        expected = laglens.pairs(items, backend="cpu")
        assert laglens.pairs(items, backend="cuda", device=1).backend == "Stand-in 1"
        assert laglens.pairs(items, device=1).backend == "Stand-in 1"
        os.environ["LAGLENS_GPU_FAULT"] = "error 1"
        result = laglens.pairs(items, device=1)
        assert result.backend == expected.backend and (result["score"] == expected["score"]).all()
        try:
            laglens.pairs(items, backend="cuda")
        except laglens.DeviceError as error:
            print(error)
    """
    process = run_script(script, LAGLENS_CUDA_MODULE=get_build_path("failing-gpu.so"))
    assert "done again on the CPU" in process.stderr
    assert "illegal memory access" in process.stdout


def test_neither_qt_nor_obspy_is_loaded():
    run_script(
        "import sys; laglens.pairs(items); assert 'obspy' not in sys.modules and 'libQt' not in open('/proc/self/maps').read()"
    )


def test_annotations_and_docstrings_use_parameter_table():
    assert {"max_lag", "from_", "device"} <= laglens.parameters.Pairs.__annotations__.keys()
    assert "max_lag (s): The maximum absolute lag" in laglens.pairs.__doc__


def test_manual_examples():
    page = Path(__file__).parents[2] / "docs/python.md"
    examples = doctest.DocTestParser().get_doctest(page.read_text().replace("```", ""), {"np": np}, page.name, None, 0)
    failure_count, attempt_count = doctest.DocTestRunner().run(examples)
    assert attempt_count > 15 and not failure_count
