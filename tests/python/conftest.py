import csv
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

import laglens

BIN = Path(os.environ.get("LAGLENS_BIN", Path(__file__).parents[2] / "build/bin"))


@pytest.fixture(params=["cpu", "cuda"])
def backend(request):
    try:
        laglens.matrix(np.eye(4), backend=request.param)
    except laglens.DeviceError as error:
        pytest.skip(str(error))
    return request.param


@pytest.fixture
def random():
    return np.random.default_rng(1)


@pytest.fixture
def get_build_path():
    def get_path(name):
        if not (BIN / name).exists():
            pytest.skip(f"{name} is not built")
        return str(BIN / name)

    return get_path


@pytest.fixture
def assert_same_as_command(get_build_path, backend, tmp_path):
    """Compares every cell of a result with what the command line gives in tmp_path.

    The result must come from `backend` too: back ends round differently, and "auto" prefers a GPU that is already open.
    """

    def compare(result, arguments):
        command = [get_build_path("laglens"), *arguments.split(), "--backend", backend]
        process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
        assert process.returncode == 0, process.stderr
        header, *rows = csv.reader(process.stdout.splitlines())
        assert result.columns == header
        assert len(result) == len(rows) > 0
        for name, cells in zip(header, zip(*rows, strict=True), strict=True):
            column = result[name]
            if column.dtype.kind == "M":
                times = np.array([cell.rstrip("Z") or "NaT" for cell in cells], "datetime64[ns]")
                assert np.array_equal(np.isnat(times), np.isnat(column))
                assert not (abs(times - column) > np.timedelta64(500, "ns")).any()
            elif column.dtype.kind == "f":
                np.testing.assert_array_equal(column, np.array([cell or "nan" for cell in cells], column.dtype))
            else:
                assert [str(value) if value is not None else "" for value in column.tolist()] == list(cells)

    return compare
