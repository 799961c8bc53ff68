"""`--loadInputs` with images. The images and models are synthetic."""

import os
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
import pytest
from PIL import Image

from tests.helpers import write
from trtview.cli import result_options
from trtview.cli.commands.check import build_parser
from trtview.cli.images import batches
from trtview.cli.images.finding import mixed_order
from trtview.model.errors import DamagedInputError, UsageError
from trtview.opening.paths import open_paths
from trtview.results.folder import result_files

ORANGE = (255, 102, 0)
PIXELS = "--preprocess=0..255"
EXIF_ORIENTATION = 0x0112


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


def save(path, image=None, colour=ORANGE, **options):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    (image or Image.new("RGB", (8, 8), colour)).save(path, **options)


def grey(rows, dtype=np.uint8):
    return Image.fromarray(np.array(rows, dtype))


def save_model(inputs, body="y = Identity (x)", output="float[] y"):
    text = f'<ir_version: 9, opset_import: ["": 17]> m ({inputs}) => ({output}) {{ {body} }}'
    onnx.save(onnx.parser.parse_model(text), "m.onnx")


def loaded(inputs, *options, path="m.onnx", images="photos"):
    """Returns each set's arrays, by input."""
    if inputs:
        save_model(inputs)
    chosen = build_parser().parse([path, f"--loadInputs={images}", *options])
    result_options.settle(chosen)
    with result_options.reading_images(open_paths([path]), chosen, result_files):
        return [{name: np.load(file) for name, file in files.items()} for files in chosen.loadInputs]


def only(inputs, *options, **names):
    (arrays,) = loaded(inputs, *options, **names)
    return arrays["x"]


def save_levels(count, folder="photos"):
    for level in range(count):
        save(f"{folder}/{level:03}.png", grey([[level]]))


def levels_of(sets, name="x"):
    return [arrays[name].ravel().tolist() for arrays in sets]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--preprocess=0..255", [255, 102, 0]),
        ("--preprocess=0..1", [1, 0.4, 0]),
        ("--preprocess=yolo", [1, 0.4, 0]),
        ("--preprocess=-1..1", [1, -0.2, -1]),
        ("--preprocess=imagenet", [(1 - 0.485) / 0.229, (0.4 - 0.456) / 0.224, -0.406 / 0.225]),
        ("--preprocess=imagenet --image-order=bgr", [-0.406 / 0.225, (0.4 - 0.456) / 0.224, (1 - 0.485) / 0.229]),
        ("--preprocess=0..255 --image-order=bgr --image-mean=104,117,123", [-104, -15, 132]),
        ("--image-mean=2 --image-std=1,10,2", [253, 10, -1]),
    ],
)
def test_pixels_are_normalised_as_chosen(options, expected):
    save("photos/a.png")
    assert only("float[1,3,4,4] x", *options.split())[0, :, 2, 2] == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("declared", "options", "shape"),
    [
        ("float[2,3,4,6]", "", (2, 3, 4, 6)),
        ("float[2,4,6,3]", "", (2, 4, 6, 3)),
        ("float[3,4,6]", "", (3, 4, 6)),
        ("float[n,3,4,6]", "", (1, 3, 4, 6)),
        ("float[n,c,h,w]", "--shapes=*:2x3x4x6", (2, 3, 4, 6)),
        ("float[n,3,h,w]", "--optShapes=x:2x3x4x6 --maxShapes=x:4x3x8x8", (2, 3, 4, 6)),
        ("float[n,3,h,w]", "--optShapes=x:2x3x4x6 --shapes=x:1x3x5x5", (1, 3, 5, 5)),
    ],
)
def test_the_shape_and_layout_are_the_inputs(declared, options, shape):
    save("photos/a.png")
    values = only(f"{declared} x", PIXELS, *options.split())
    assert values.shape == shape
    assert (np.moveaxis(values, shape.index(3), -1) == ORANGE).all()


@pytest.mark.parametrize("options", [[], ["--preprocess=imagenet"]])
def test_an_integer_input_takes_plain_pixels(options):
    save("one.PNG")
    values = only("uint8[1,2,2,3] x", *options, images="one.PNG")
    assert values.dtype == np.uint8
    assert (values == ORANGE).all()


def test_a_half_input_gets_halves():
    save("photos/a.png")
    assert only("float16[1,3,2,2] x", PIXELS).dtype == np.float16


@pytest.mark.parametrize(
    ("resize", "size", "expected"),
    [
        ("crop", "2,2", [[20, 30], [20, 30]]),
        ("stretch", "4,4", [[10, 20, 30, 40]] * 4),
        ("letterbox", "4,4", [[114] * 4, [10, 20, 30, 40], [10, 20, 30, 40], [114] * 4]),
    ],
)
def test_each_way_to_resize(resize, size, expected):
    save("photos/a.png", grey([[10, 20, 30, 40]] * 2))
    assert only(f"uint8[1,1,{size}] x", f"--image-resize={resize}")[0, 0].tolist() == expected


def test_imagenet_keeps_224_of_256():
    pixels = np.arange(256, dtype=np.uint8).reshape(16, 16)
    save("photos/a.png", grey(pixels))
    assert (only("uint8[1,1,14,14] x", "--preprocess=imagenet") == pixels[1:-1, 1:-1]).all()


def test_a_very_thin_image_fits_a_letterbox():
    save("photos/a.png", grey([[7] * 100]))
    assert only("uint8[1,1,3,3] x", "--preprocess=yolo")[0, 0, :, 0].tolist() == [114, 7, 114]


@pytest.mark.parametrize("ending", ["jpg", "png", "tif"])
def test_an_image_is_turned_upright(ending):
    exif = Image.Exif()
    exif[EXIF_ORIENTATION] = 6  # the left side is the top
    save(f"photos/a.{ending}", grey([[255] * 8 + [0] * 8] * 8), exif=exif)
    values = only("uint8[1,1,16,8] x")[0, 0]
    assert values[:, 0].tolist() == [255] * 8 + [0] * 8


def with_a_palette():
    image = Image.new("P", (2, 2), 1)
    image.putpalette([0, 0, 0, *ORANGE])
    return image


@pytest.mark.parametrize(
    ("name", "image", "options", "expected"),
    [
        ("grey.png", grey([[77]]), {}, (77, 77, 77)),
        ("bits.png", Image.new("1", (2, 2), 1), {}, (255, 255, 255)),
        ("deep.png", grey([[257 * 77]], np.uint16), {}, (77, 77, 77)),
        ("deep.tif", grey([[257 * 77]], np.uint16), {}, (77, 77, 77)),
        ("deep.pgm", grey([[257 * 77]], np.int32), {}, (77, 77, 77)),
        ("palette.gif", with_a_palette(), {}, ORANGE),
        ("clear.png", with_a_palette(), {"transparency": 1}, (255, 255, 255)),
        ("alpha.png", Image.new("RGBA", (2, 2), (255, 0, 0, 153)), {}, (255, 102, 102)),
        ("grey-alpha.png", Image.new("LA", (2, 2), (0, 153)), {}, (102, 102, 102)),
        ("print.tif", Image.new("CMYK", (2, 2), (0, 153, 255, 0)), {}, ORANGE),
    ],
)
def test_every_kind_of_image_has_its_colour(name, image, options, expected):
    save(f"photos/{name}", image, **options)
    assert tuple(only("uint8[1,2,2,3] x")[0, 0, 0]) == expected


def test_classes_are_mixed_and_other_files_passed_over():
    for number in range(4):
        save(f"photos/cat/{number}.png", grey([[1]]))
        save(f"photos/x/{number}.png", grey([[2]]))
    for name in ("labels.txt", "cat/0.xml", "cat/._0.png"):
        write(Path("photos"), name, b"no image")
    os.symlink("..", "photos/cat/back")
    assert [sorted(levels) for levels in levels_of(loaded("uint8[4,1,1,1] x"))] == [[1, 1, 2, 2]] * 2


def test_a_last_short_batch_is_dropped():
    save_levels(5)
    assert levels_of(loaded("uint8[2,1,1,1] x")) == [[0, 2], [4, 1]]


def test_an_only_batch_is_filled_by_repeating():
    save_levels(2)
    assert levels_of(loaded("uint8[5,1,1,1] x")) == [[0, 1, 0, 1, 0]]


@pytest.mark.parametrize("bound", ["_MOST_IMAGES", "_MOST_BYTES"])
def test_a_large_folder_is_sampled_from_end_to_end(monkeypatch, bound):
    monkeypatch.setattr(batches, bound, 8)
    save_levels(40)
    levels = np.ravel(levels_of(loaded("uint8[4,1,1,1] x")))
    assert len(levels) == 8
    assert set(levels // 10) == {0, 1, 2, 3}


@pytest.mark.parametrize("class_of", [lambda number: number // 1024, lambda number: number % 10])
def test_a_sample_is_even_whether_classes_lie_together_or_take_turns(class_of):
    counts = Counter(map(class_of, mixed_order(10240)[:1024]))
    assert list(counts.values()) == pytest.approx([102.4] * 10, rel=0.05)


def test_images_find_their_input_and_another_is_given_by_name():
    save_levels(2)
    np.save("size.npy", [7])
    sets = loaded("int64[1] size, float[1,4] free, uint8[1,1,1,1] x", "--loadInputs=size:size.npy")
    assert [list(arrays) for arrays in sets] == [["x", "size"]] * 2
    assert levels_of(sets, "size") == [[7], [7]]


def test_folders_named_after_inputs_pair_up():
    save_levels(3, "photos/x")
    save_levels(3, "photos/right")
    os.mkdir("photos/size")
    for level in range(3):
        np.save(f"photos/size/{level}.npy", [level])
    sets = loaded("uint8[1,1,1,1] x, uint8[1,1,1,1] right, int64[1] size")
    assert levels_of(sets) == levels_of(sets, "right") == levels_of(sets, "size") == [[0], [2], [1]]


def test_a_picture_beside_the_inputs_own_folders_is_passed_over():
    save("photos/preview.png")
    os.mkdir("photos/x")
    np.save("photos/x/a.npy", [7])
    assert only("int64[1] x").tolist() == [7]


def test_an_engine_takes_its_shape_from_the_option():
    save("photos/a.png")
    write(Path(), "e.engine", b"ftrt" + bytes(60))
    assert only(None, PIXELS, "--shapes=x:2x3x4x4", path="e.engine").shape == (2, 3, 4, 4)
    with pytest.raises(UsageError, match=r"with no ONNX model.*--shapes"):
        loaded(None, PIXELS, path="e.engine")


def test_an_engine_takes_its_shape_from_the_model_beside_it():
    save("photos/a.png")
    write(Path(), "m.engine", b"ftrt" + bytes(60))
    assert only("uint8[2,3,4,4] x", path="m.engine").shape == (2, 3, 4, 4)


@pytest.mark.parametrize(
    ("inputs", "options", "message"),
    [
        ("float[1,3,4,4] x", "", "--preprocess=imagenet, --preprocess=yolo, --preprocess=0..1, --preprocess=-1..1"),
        ("float[1,3,4,4] x", "--image-mean=128", "or both --image-mean and --image-std"),
        ("float[1,3,4,4] x", "--image-std=0.229,0.224,0.225", "write 58.395,57.12,57.375"),
        ("float[1,3,4,4] x", "--image-std=0", "above 0"),
        ("float[1,3,4,4] x", "--image-mean=1,2", "one number, or three"),
        ("float[1,1,4,4] x", "--preprocess=imagenet", "has one channel"),
        ("uint8[1,3,4,4] x", "--image-mean=128", "takes whole pixels"),
        ("float[n,3,h,w] x", PIXELS, "leaves the images' size open"),
        ("float[1,784] x", PIXELS, "1x784, and images go into NCHW"),
        ("float[1,4,8,8] x", PIXELS, "1 or 3 channels"),
        ("int64[1,3,4,4] x", PIXELS, "is INT64"),
        ("float[1,3,4,4] x, float[1,3,4,4] z", PIXELS, "say which input"),
        ("uint8[1,3,4,4] x", "--loadInputs=z:photos", "no input named z"),
        ("uint8[1,3,4,4] x", "--loadInputs=x:absent.jpg", "absent.jpg: no such file"),
        ("uint8[1,3,4,4] x, uint8[2,3,4,4] z", "--loadInputs=z:photos", "z takes 2, x takes 1"),
        ("uint8[1,3,4,4] x, float[1] z", "--loadInputs=z:empty", "photos has 1, empty has 0"),
        ("uint8[2,3,4,4] x, float[2] z", "--loadInputs=z:empty", "Give z one file"),
    ],
)
def test_what_cannot_be_known_is_asked_for(inputs, options, message):
    save("photos/a.png")
    os.mkdir("empty")
    with pytest.raises(UsageError, match=message):
        loaded(inputs, *options.split())


def test_an_option_for_images_is_refused_without_any():
    np.save("x.npy", [1])
    with pytest.raises(UsageError, match="--preprocess applies to images"):
        loaded("float[1] x", PIXELS, images="x.npy")


@pytest.mark.parametrize("kept_bytes", [0, 20, -200])
def test_a_damaged_image_is_named(kept_bytes):
    save("photos/cut.jpg", Image.effect_noise((64, 64), 50))
    write(Path("photos"), "cut.jpg", Path("photos/cut.jpg").read_bytes()[:kept_bytes])
    with pytest.raises(DamagedInputError, match=r"photos/cut\.jpg: "):
        loaded("uint8[1,3,4,4] x")


def test_an_image_of_floats_is_refused():
    save("photos/depth.tif", grey([[0.5]], np.float32))
    with pytest.raises(DamagedInputError, match=r"depth\.tif: .* range is unknown"):
        loaded("uint8[1,3,4,4] x")
