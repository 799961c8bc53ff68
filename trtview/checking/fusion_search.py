"""Finds a fusion that TensorRT got wrong. Making a tensor an output parts the fusion around it, and hides the fault."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from trtview.checking.halving import Cure, Cures, narrow_down
from trtview.checking.subject import LEAST_JUMP, MOST_SINGLED_OUT, Diagnosis, Outcome, Subject
from trtview.model.check import Cause, Change, Fault

_HIDDEN_BY_MARKS = 0.5  # of the error. Marks that leave more have only changed the rounding
_LEFT_FOR_LATER = 0.1  # of the error, so that the largest fault is named first


class FusionSearch:
    """Searches copies of `base`, whose own error is `error`.

    It aims at the largest fall in the error, and not at a right engine, as a smaller fault may lie elsewhere.
    """

    def __init__(self, subject: Subject, base: Change, error: float) -> None:
        self._subject = subject
        self._base = base
        self._error = min(error, 1.0)
        self._writers = {tensor: node for node in subject.nodes for tensor in node.outputs}

    def diagnose(self) -> Iterator[Diagnosis]:
        """Yields more faults each time. It yields nothing where no single tensor makes the difference."""
        batches = self._subject.batches
        errors = [outcome.error for outcome in self._marking(batches, "Parting the fusions")]
        least = min(errors, default=math.inf)
        if least >= _HIDDEN_BY_MARKS * self._error:
            return
        bar = max(math.sqrt(least * self._error), _LEFT_FOR_LATER * self._error)

        def cures(sets: list[list[str]]) -> list[bool]:
            return [outcome.error <= bar for outcome in self._marking(sets, "Searching by halves")]

        hiding = [batch for batch, error in zip(batches, errors) if error <= bar]
        search: Iterable[Cure]
        if tensor := self._one_that_cures_alone(hiding, cures):
            search = [Cure([tensor], [])]
        else:
            search = narrow_down(batches[errors.index(least)], cures, self._subject.ways)
        for cure in itertools.islice(search, MOST_SINGLED_OUT):
            if not self._makes_the_difference(cure.needed[0], cure.items):
                return
            faults = [self._fault_at(tensor) for tensor in cure.needed]
            yield Diagnosis(faults, replace(self._base, extra_outputs=tuple(cure.items)))
            if not cure.undivided and (in_fp32 := self._parted_by_types(cure.needed)):
                yield Diagnosis(faults, in_fp32)

    def _one_that_cures_alone(self, batches: list[tuple[str, ...]], cures: Cures) -> str | None:
        """Searches from both ends, and the quickest search first.

        Several marks far from a fault can hide it too, by changing the layouts that reach it. One alone lies in it.
        """
        for batch in sorted(batches, key=len):
            for tensors in (batch, batch[::-1]):
                first_cure = next(narrow_down(tensors, cures, self._subject.ways))
                if cures([first_cure.needed]) == [True]:
                    return first_cure.needed[0]
        return None

    def _marking(self, sets: Sequence[Sequence[str]], purpose: str) -> list[Outcome]:
        return self._subject.attempt([replace(self._base, extra_outputs=tuple(names)) for names in sets], purpose)

    def _makes_the_difference(self, tensor: str, marks: list[str]) -> bool:
        others = [name for name in marks if name != tensor]
        if not others:
            return True
        with_it, without_it = self._marking([marks, others], "Searching by halves")
        return without_it.has_run and without_it.error >= LEAST_JUMP * with_it.error

    def _fault_at(self, tensor: str) -> Fault:
        node = self._writers[tensor]
        return Fault(node.name, node.op_type, tensor, Cause.FUSION)

    def _parted_by_types(self, tensors: list[str]) -> Change | None:
        """Returns a change that does as well with nodes in FP32, as a program must bind any extra output."""
        if not self._subject.narrow_type or self._base.fp32_nodes:
            return None
        (marked,) = self._marking([tensors], "Confirming the cause")
        writers = [self._writers[tensor].name for tensor in tensors]
        readers = [node.name for node in self._subject.nodes if not set(node.inputs).isdisjoint(tensors)]
        changes = [self._subject.keeping(nodes) for nodes in (writers, readers, writers + readers)]
        for change, outcome in zip(changes, self._subject.attempt(changes, "Confirming the cause")):
            is_as_near = not marked.is_right and outcome.error < LEAST_JUMP * marked.error
            if outcome.is_right or is_as_near:
                return change
        return None
