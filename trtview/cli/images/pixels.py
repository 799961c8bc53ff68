"""Turns one image file into an input's values."""

from __future__ import annotations

import warnings

import numpy as np
from PIL import Image, ImageOps, UnidentifiedImageError

from trtview.cli.images.preprocessing import Preprocessing
from trtview.cli.images.targets import Target
from trtview.model.errors import InputError, naming_file
from trtview.model.stats import Array

_FILTER = Image.Resampling.BILINEAR
_LETTERBOX_GREY = "rgb(114, 114, 114)"  # as YOLO pads
_DRAFT_MARGIN = 3  # a JPEG that is decoded at this many times the size looks the same once it is resized
_FORMATS_WITH_16_BITS_AS_32 = ("PNG", "PPM")
_16_BIT_LEVELS_PER_LEVEL = 65535 / 255


def image_values(path: str, target: Target, steps: Preprocessing) -> Array:
    """Returns the image as one sample of the input."""
    with naming_file(path):
        image = _read(path, target)
    pixels = np.atleast_3d(np.asarray(_resized(image, target.width, target.height, steps), np.float32))
    if steps.is_bgr:
        pixels = pixels[..., ::-1]
    values = (pixels - np.array(steps.mean, np.float32)) / np.array(steps.std, np.float32)
    if target.has_channels_first:
        values = values.transpose(2, 0, 1)
    return np.asarray(values, target.dtype)


def _read(path: str, target: Target) -> Image.Image:
    """Returns the image upright, opaque, and with the input's channels in 8 bits each."""
    least_side = _DRAFT_MARGIN * max(target.width, target.height)
    with open(path, "rb") as file, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # of odd metadata
        try:
            image = Image.open(file)
            image.draft(None, (least_side, least_side))
            image.load()
            if image.format != "TIFF":  # loading has turned that one
                ImageOps.exif_transpose(image, in_place=True)
            return _opaque(_in_8_bits(image)).convert("L" if target.channels == 1 else "RGB")
        except UnidentifiedImageError as error:
            raise InputError("it is damaged, or not an image that Pillow reads") from error
        except Exception as error:  # its decoders' errors share no other base
            raise InputError(f"the image cannot be read ({error})") from error


def _in_8_bits(image: Image.Image) -> Image.Image:
    """Scales 16 bits down, where Pillow would clip them."""
    if image.mode.startswith("I;16") or (image.mode == "I" and image.format in _FORMATS_WITH_16_BITS_AS_32):
        return Image.fromarray(np.rint(np.asarray(image) / _16_BIT_LEVELS_PER_LEVEL).astype(np.uint8))
    if image.mode in ("I", "F"):
        raise ValueError("its pixels are signed or have 32 bits, so their range is unknown")
    return image


def _opaque(image: Image.Image) -> Image.Image:
    if image.mode not in ("RGBA", "LA", "PA") and "transparency" not in image.info:
        return image
    return Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))


def _resized(image: Image.Image, width: int, height: int, steps: Preprocessing) -> Image.Image:
    if steps.resize == "crop":
        return ImageOps.fit(image, (width, height), _FILTER, bleed=(1 - steps.kept_share) / 2)
    if steps.resize == "stretch":
        return image.resize((width, height), _FILTER)
    # ImageOps.pad fails on an image so thin that a side rounds to nothing.
    scale = min(width / image.width, height / image.height)
    inner = image.resize((max(round(image.width * scale), 1), max(round(image.height * scale), 1)), _FILTER)
    boxed = Image.new(image.mode, (width, height), _LETTERBOX_GREY)
    boxed.paste(inner, ((width - inner.width) // 2, (height - inner.height) // 2))
    return boxed
