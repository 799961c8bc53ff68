"""What is to be done to a copy of the user's model. Making a plan needs no ONNX library."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from trtview.model.errors import InputError, TrtviewError

if TYPE_CHECKING:
    import onnx_ir as ir

Rewrite = Callable[["ir.Model"], int]  # changes a model in place, and returns in how many places


class Place(NamedTuple):
    """An input that a Q/DQ pair rounds."""

    node: str
    slot: int  # among the node's inputs
    product: str  # the convolution or matrix product for whose sake it does
    takes_fp8: bool


class CalibratedModel(NamedTuple):
    """An FP32 copy of the user's model, rewritten, with an INT8 pair in every place and some to spare."""

    path: str
    places: list[Place]
    own_narrow_type: str | None  # ONNX's name for the type that the user's model computes in, unless that is FP32
    own_fp32_nodes: list[str]  # which such a model keeps in FP32


@dataclass
class Quantising:
    """The Q/DQ pairs that a copy gets."""

    is_fp8: bool
    unquantised: Sequence[str] = ()  # products that get none
    restores_own_type: bool = False  # an FP16 model is FP16 again afterwards, as a strongly typed builder needs
    calibrated: CalibratedModel | None = None  # known once the plan's rewrites have been calibrated

    @property
    def places(self) -> list[Place]:
        assert self.calibrated
        wanted = [place for place in self.calibrated.places if place.product not in self.unquantised]
        return [place for place in wanted if place.takes_fp8 or not self.is_fp8]


@dataclass
class EditPlan:
    """Each step of a variant adds its part, and `write_copy` carries out the whole."""

    rewrites: list[Rewrite] = field(default_factory=list)
    narrow_type: str | None = None  # ONNX's name for what FP32 is converted to, such as FLOAT16
    narrows_io: bool = False  # whether that conversion takes in the inputs and outputs
    keeps_fragile_nodes: bool = False  # in FP32, by their operators
    fp32_nodes: Sequence[str] = ()  # by their names. A QuantizeLinear among them goes, with its DequantizeLinear
    extra_outputs: Sequence[str] = ()  # tensors that become outputs, in whichever type they then have
    quantising: Quantising | None = None

    @property
    def needs_a_copy(self) -> bool:
        """Whether the model is edited. A layer is held in FP32 by name, and only a copy has one on every node."""
        return any((self.rewrites, self.narrow_type, self.keeps_fragile_nodes, self.fp32_nodes, self.quantising))


def write_copy(source: str, plan: EditPlan, target: Path, validates: bool = True) -> list[str]:
    """Writes the edited model, and returns the nodes that are to stay in FP32. Only this call loads ONNX."""
    from trtview.edits.edited_model import write_edited, write_unchecked

    write = write_edited if validates else write_unchecked
    with editing():
        return write(source, plan, target)


@contextlib.contextmanager
def editing() -> Iterator[None]:
    """Turns an error of ONNX's libraries into one of bad input."""
    try:
        yield
    except TrtviewError:
        raise
    except Exception as error:  # whatever the libraries make of an odd model, the other copies go on
        raise InputError(f"The model cannot be edited: {type(error).__name__}: {error}") from error
