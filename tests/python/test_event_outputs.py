"""Checks `Result.catalog`, `Result.family_kernels` and the QuakeML of the command line, with ObsPy."""

import pickle
import subprocess
from pathlib import Path

import obspy
import pytest
from lxml import etree

import laglens

PARAMETERS = {"length": 1, "band": (2, 12)}


@pytest.fixture
def run_command(get_build_path, tmp_path):
    def run(arguments):
        subprocess.run([get_build_path("laglens"), *arguments.split()], cwd=tmp_path, capture_output=True, check=True)

    return run


@pytest.fixture
def example(run_command, tmp_path):
    """The stream and the catalogue of templates of the example `fault`."""
    run_command("example fault --out .")
    return obspy.read(tmp_path / "fault-waveforms/*"), obspy.read_events(tmp_path / "fault-templates.xml")


def test_catalog_equals_valid_quakeml_of_command_line(example, run_command, backend, tmp_path):
    stream, templates = example
    result = laglens.scan(stream, picks=templates, threshold=0.4, catalog=True, backend=backend, **PARAMETERS)
    run_command(f"run fault.laglens --catalog events.xml --backend {backend}")
    schemas = Path(obspy.__file__).parent / "io/quakeml/data"
    document = etree.parse(tmp_path / "events.xml")
    etree.RelaxNG(file=str(schemas / "QuakeML-1.2.rng")).assertValid(document)
    etree.XMLSchema(file=str(schemas / "QuakeML-1.2.xsd")).assertValid(document)

    expected_catalog = obspy.read_events(tmp_path / "events.xml")
    assert len(result.catalog) == len(expected_catalog) == len(result) > 30
    assert expected_catalog[0].preferred_magnitude().mag == pytest.approx(2)
    for event, expected in zip(pickle.loads(pickle.dumps(result)).catalog, expected_catalog, strict=True):
        assert event.comments == expected.comments
        assert event.preferred_origin() == expected.preferred_origin()
        assert event.preferred_magnitude().mag == pytest.approx(expected.preferred_magnitude().mag, abs=1e-6)
        assert event.picks == expected.picks
        assert event.origins[0].arrivals[-1].pick_id.get_referred_object() is event.picks[-1]


def test_catalog_gives_differential_times_and_network_stacks(example):
    stream, templates = example
    detections = laglens.scan(stream, picks=templates, threshold=0.4, catalog=True, **PARAMETERS)
    times = laglens.pairs(stream, report="differential-times", picks=detections.catalog, band=(2, 12))
    assert len(times) > 7 * len(detections) * (len(detections) - 1)

    families = laglens.pairs(stream, report="families", picks=detections.catalog, max_lag=0.1, **PARAMETERS)
    assert [len(stack) for stack in families.family_kernels.values()] == [16]
    stacked = laglens.scan(stream, families.family_kernels, kernels_conditioned=True, band=(2, 12), threshold=0.4)
    assert stacked["sample"] == pytest.approx(detections["sample"], abs=3)


def test_family_of_arrays_gives_array(random):
    waveform = random.normal(size=200)
    result = laglens.pairs([waveform, 2 * waveform, random.normal(size=200)], report="families")
    centred = waveform - waveform.mean()
    assert list(result.family_kernels) == ["family 0"]
    assert result.family_kernels["family 0"] == pytest.approx(centred / (centred @ centred) ** 0.5)


def test_missing_outputs_are_reported():
    stream = obspy.read()
    windows = [("a", stream[0].id, 4, 2)]
    with pytest.raises(laglens.Error, match="cut at picks"):
        laglens.scan(stream, windows=windows, catalog=True)
    result = laglens.scan(stream, windows=windows)
    assert not hasattr(result, "catalog")
    assert not hasattr(result, "family_kernels")
