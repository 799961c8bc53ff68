"""Exports ten model families that no rule was fitted to. Needs torch, torchvision, timm and transformers.

usage: family_models.py FOLDER FAMILY+PRECISION. Weights are random, and the exporter is PyTorch's default.
"""

import sys
import warnings
from collections.abc import Callable
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor, nn

Example = tuple[nn.Module, Tensor]


class Picking(nn.Module):
    """Calls a model in some way of its own, which gives plain tensors."""

    def __init__(self, model: nn.Module, call: Callable) -> None:
        super().__init__()
        self.model = model
        self._call = call

    def forward(self, x: Tensor) -> Tensor:
        return self._call(self.model, x)


class DenseBlock(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.convs = nn.ModuleList(nn.Conv2d(64 + 32 * n, 32, 3, padding=1) for n in range(4))
        self.last = nn.Conv2d(192, 64, 3, padding=1)

    def forward(self, x: Tensor) -> Tensor:
        features = [x]
        for conv in self.convs:
            features.append(F.leaky_relu(conv(torch.cat(features, 1)), 0.2))
        return x + 0.2 * self.last(torch.cat(features, 1))


class Residual(nn.Sequential):
    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)


class SpatialAttention(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.norm = nn.GroupNorm(32, channels)
        self.qkv = nn.Linear(channels, 3 * channels)
        self.out = nn.Linear(channels, channels)

    def forward(self, x: Tensor) -> Tensor:
        tokens = self.norm(x).flatten(2).transpose(1, 2)
        q, k, v = self.qkv(tokens).unflatten(2, (3, -1, 64)).permute(2, 0, 3, 1, 4)
        mixed = F.scaled_dot_product_attention(q, k, v).transpose(1, 2).flatten(2)
        return x + self.out(mixed).transpose(1, 2).reshape(x.shape)


class Level(nn.Module):
    """One resolution of a diffusion UNet, with the coarser ones inside it."""

    def __init__(self, channels: int, *coarser: int) -> None:
        super().__init__()
        self.down = Residual(*normed(channels, channels), *normed(channels, channels))
        self.inner = SpatialAttention(channels)
        if coarser:
            self.inner = nn.Sequential(
                nn.Conv2d(channels, coarser[0], 3, stride=2, padding=1),
                Level(*coarser),
                nn.Upsample(scale_factor=2),
                nn.Conv2d(coarser[0], channels, 3, padding=1),
            )
        self.up = nn.Sequential(*normed(2 * channels, channels), *normed(channels, channels))

    def forward(self, x: Tensor) -> Tensor:
        x = self.down(x)
        return self.up(torch.cat([x, self.inner(x)], 1))


def normed(inputs: int, outputs: int) -> list[nn.Module]:
    return [nn.GroupNorm(32, inputs), nn.SiLU(), nn.Conv2d(inputs, outputs, 3, padding=1)]


def reflected(inputs: int, outputs: int, size: int = 3, stride: int = 1) -> list[nn.Module]:
    conv = nn.Conv2d(inputs, outputs, size, stride)
    return [nn.ReflectionPad2d(size // 2), conv, nn.InstanceNorm2d(outputs, affine=True), nn.ReLU()]


def detection() -> Example:
    from torchvision.models.detection import fcos_resnet50_fpn

    def heads(model: nn.Module, images: Tensor) -> tuple[Tensor, ...]:
        return tuple(model.head(list(model.backbone(images).values())).values())

    return Picking(fcos_resnet50_fpn(weights_backbone=None), heads), torch.zeros(4, 3, 640, 640)


def segmentation() -> Example:
    from torchvision.models.segmentation import lraspp_mobilenet_v3_large

    model = lraspp_mobilenet_v3_large(weights_backbone=None)
    return Picking(model, lambda model, images: model(images)["out"]), torch.zeros(8, 3, 512, 512)


def speech() -> Example:
    from transformers import Wav2Vec2Config, Wav2Vec2ForCTC

    model = Wav2Vec2ForCTC(Wav2Vec2Config(num_hidden_layers=4))
    return Picking(model, lambda model, audio: model(audio).logits), torch.zeros(4, 80_000)


def transcription() -> Example:
    from transformers import WhisperConfig, WhisperModel

    encoder = WhisperModel(WhisperConfig()).encoder
    return Picking(encoder, lambda model, mels: model(mels).last_hidden_state), torch.zeros(8, 80, 3000)


def super_resolution() -> Example:
    body = Residual(*(DenseBlock() for _ in range(6)))
    larger = [nn.Upsample(scale_factor=2), nn.Conv2d(64, 64, 3, padding=1), nn.LeakyReLU(0.2)]
    model = nn.Sequential(nn.Conv2d(3, 64, 3, padding=1), body, *larger, nn.Conv2d(64, 3, 3, padding=1))
    return model, torch.zeros(1, 3, 360, 640)


def language() -> Example:
    from transformers import LlamaConfig, LlamaForCausalLM

    sizes = {"hidden_size": 1024, "intermediate_size": 2816, "num_attention_heads": 16, "num_key_value_heads": 4}
    model = LlamaForCausalLM(LlamaConfig(**sizes, num_hidden_layers=4, vocab_size=8192, use_cache=False))
    return Picking(model, lambda model, ids: model(ids).logits[:, -1]), torch.zeros(8, 512, dtype=torch.int64)


def diffusion() -> Example:
    model = nn.Sequential(nn.Conv2d(4, 128, 3, padding=1), Level(128, 256, 512), *normed(128, 4))
    return model, torch.zeros(8, 4, 64, 64)


def style_transfer() -> Example:
    body = [Residual(*reflected(128, 128), *reflected(128, 128)) for _ in range(3)]
    down = [*reflected(3, 32, size=9), *reflected(32, 64, stride=2), *reflected(64, 128, stride=2)]
    up = [nn.Upsample(scale_factor=2), *reflected(128, 64), nn.Upsample(scale_factor=2), *reflected(64, 32)]
    return nn.Sequential(*down, *body, *up, nn.ReflectionPad2d(4), nn.Conv2d(32, 3, 9)), torch.zeros(2, 3, 512, 512)


def windowed_attention() -> Example:
    import timm

    return timm.create_model("swin_tiny_patch4_window7_224", depths=(2, 2, 2, 2)), torch.zeros(32, 3, 224, 224)


def grouped_convolutions() -> Example:
    import timm

    return timm.create_model("regnety_032"), torch.zeros(32, 3, 224, 224)


def main(folder: str, name: str) -> None:
    warnings.simplefilter("ignore")
    torch.manual_seed(0)
    family, precision = name.split("+")
    model, example = globals()[family.replace("-", "_")]()
    if precision == "fp16":
        model = model.half()
        example = example.half() if example.is_floating_point() else example
    with torch.no_grad():
        torch.onnx.export(model.eval(), (example,), str(Path(folder, f"{name}.onnx")), input_names=["input"])


if __name__ == "__main__":
    main(*sys.argv[1:])
