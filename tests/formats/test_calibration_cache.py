"""TensorRT's INT8 calibration cache. The caches here are synthetic."""

import pytest

from trtview.formats.calibration_cache import read_calibration_cache
from trtview.model.errors import InputError

HEADER = "TRT-8503-EntropyCalibration2\n"
CACHE = f"{HEADER}input:0: 3f800000\n(Unnamed Layer* 3) [Matrix Multiply]_output: 3e000000\n371: 40200000\n"
SCALES = {"input:0": 1.0, "(Unnamed Layer* 3) [Matrix Multiply]_output": 0.125, "371": 2.5}


def read(tmp_path, data):
    path = tmp_path / "model.cache"
    path.write_bytes(data)
    return read_calibration_cache(str(path))


@pytest.mark.parametrize(
    "data",
    [
        CACHE.encode(),
        CACHE.rstrip().encode(),
        CACHE.replace("\n", "\r\n").encode("utf-8-sig"),
        CACHE.replace("\n", "\r\n").encode("utf-16"),
        CACHE.replace("\n", " \n\n").encode(),
        CACHE.replace("3f8", "3F8").encode(),
        CACHE.replace("8503-EntropyCalibration2", "100300-MinMaxCalibration").encode(),
    ],
)
def test_a_cache_reads_the_same_however_it_was_saved(tmp_path, data):
    assert read(tmp_path, data) == SCALES


def test_the_scale_of_values_up_to_1_is_1_over_127(tmp_path):
    assert read(tmp_path, f"{HEADER}x: 3c010204\n".encode()) == {"x": pytest.approx(1 / 127)}


@pytest.mark.parametrize("bits", ["0", "00000000", "80000000", "bf800000", "7f800000", "7fc00000"])
def test_a_scale_that_cannot_be_used_is_left_out(tmp_path, bits):
    assert read(tmp_path, f"{CACHE}odd: {bits}".encode()) == SCALES


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "it is empty"),
        ("ftrt\0\0\0\0weights", "it is not text"),
        (HEADER, "it has a header and no scales"),
        ("x: 3f800000\n", "line 1, 'x: 3f800000', is not a calibration cache's header"),
        (f"{HEADER}\nx: 0.125\n", "line 3, 'x: 0.125', is not a tensor's name, a colon and a scale in hex"),
        (f"{HEADER}x: 3f8000000\n", "line 2, .* is not a tensor's name"),
        (f"{HEADER}x: 3f80", "line 2, 'x: 3f80', is cut short"),
        (f"{CACHE}371: 3f800000\n", "line 5, '371: 3f800000', gives a tensor a second scale"),
    ],
)
def test_anything_else_is_refused_with_its_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=f"model.cache: {message}"):
        read(tmp_path, text.encode())


def test_a_missing_cache_is_named(tmp_path):
    with pytest.raises(InputError, match=r"absent\.cache: No such file"):
        read_calibration_cache(str(tmp_path / "absent.cache"))
