"""The options that say how an image is resized and normalised. No normalisation is ever guessed."""

from __future__ import annotations

import argparse
from typing import NamedTuple

from trtview.cli.option_values import not_negative, positive
from trtview.model.errors import UsageError

FLAGS = ("--preprocess", "--image-resize", "--image-mean", "--image-std", "--image-order")
PerChannel = tuple[float, ...]  # or one value for them all


class Preprocessing(NamedTuple):
    """An input's value is a pixel from 0 to 255, less the mean, over the standard deviation."""

    mean: PerChannel
    std: PerChannel
    resize: str = "stretch"
    kept_share: float = 1.0  # of the shorter side, in a crop
    is_bgr: bool = False


_PRESETS = {
    "imagenet": Preprocessing((123.675, 116.28, 103.53), (58.395, 57.12, 57.375), "crop", kept_share=224 / 256),
    "yolo": Preprocessing((0,), (255,), "letterbox"),
    "0..1": Preprocessing((0,), (255,)),
    "-1..1": Preprocessing((127.5,), (127.5,)),
    "0..255": Preprocessing((0,), (1,)),
}
_PLAIN_PIXELS = _PRESETS["0..255"]


def add_image_options(group: argparse._ArgumentGroup) -> None:
    add = group.add_argument
    add("--preprocess", choices=_PRESETS, metavar="KIND", help=f"how the model expects images: {', '.join(_PRESETS)}")
    add(
        "--image-resize", choices=("crop", "stretch", "letterbox"), help="how to resize, in place of --preprocess's way"
    )
    add("--image-mean", type=_means, metavar="A,B,C", help="subtracted from pixels of 0 to 255")
    add("--image-std", type=_deviations, metavar="A,B,C", help="what the pixels are then divided by")
    add("--image-order", choices=("rgb", "bgr"), help="the order of the input's channels (rgb)")


def preprocessing_for(chosen: argparse.Namespace, name: str, channels: int, takes_pixels: bool) -> Preprocessing:
    """Returns what the options say for one input. One that `takes_pixels` has integers, and is not normalised."""
    steps = _PRESETS.get(chosen.preprocess, _PLAIN_PIXELS)
    if chosen.image_resize:
        steps = steps._replace(resize=chosen.image_resize, kept_share=1.0)
    if chosen.image_order == "bgr":
        steps = steps._replace(mean=steps.mean[::-1], std=steps.std[::-1], is_bgr=True)
    if takes_pixels:
        if chosen.image_mean or chosen.image_std:
            raise UsageError(f"The input {name} takes whole pixels, so --image-mean and --image-std do not apply.")
        return steps._replace(mean=_PLAIN_PIXELS.mean, std=_PLAIN_PIXELS.std)
    if not chosen.preprocess and not (chosen.image_mean and chosen.image_std):
        choices = ", ".join(f"--preprocess={kind}" for kind in _PRESETS)
        raise UsageError(
            f"Say how images are normalised for the input {name}, as the model does not tell. "
            f"Give one of {choices}, or both --image-mean and --image-std."
        )
    steps = steps._replace(mean=chosen.image_mean or steps.mean, std=chosen.image_std or steps.std)
    if max(len(steps.mean), len(steps.std)) > channels:
        raise UsageError(f"The input {name} has one channel. Give one value each for --image-mean and --image-std.")
    return steps


def _means(text: str) -> PerChannel:
    return _per_channel(text, tuple(map(not_negative, text.split(","))))


def _deviations(text: str) -> PerChannel:
    return _per_channel(text, tuple(map(positive, text.split(","))))


def _per_channel(text: str, values: PerChannel) -> PerChannel:
    if len(values) not in (1, 3):
        raise argparse.ArgumentTypeError(f"{text!r} is not one number, or three with commas between them")
    if any(0 < value < 1 for value in values):
        scaled = ",".join(f"{value * 255:g}" for value in values)
        raise argparse.ArgumentTypeError(f"{text!r} looks meant for pixels of 0 to 1. For 0 to 255, write {scaled}")
    return values
