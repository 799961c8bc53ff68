"""The engine's outputs for given inputs, which the viewer compares with another's."""

from __future__ import annotations

from typing import Any

import numpy as np

from trtview.model.errors import InputError
from trtview.protocol.requests import SaveOutputs
from trtview.worker.measure.block_runner import BlockRunner


def save_outputs(runner: BlockRunner, request: SaveOutputs) -> None:
    buffers, timed = runner.model.buffers[0], runner.model.timed_context
    arrays: dict[str, Any] = {}
    for number, files in enumerate(request.input_sets):
        runner.channel.status("Checking the outputs", number / len(request.input_sets))
        buffers.fill_inputs(files, number)
        buffers.upload_inputs()
        if not timed.enqueue_call(runner.method)():
            raise timed.failure()
        for download in buffers.copy_calls(inputs=False, pageable=False):
            download()
        runner.loader.driver.synchronize()
        arrays.update({f"{number}:{name}": values for name, values in buffers.output_values().items()})
    try:
        np.savez(request.path, **arrays)
    except OSError as error:
        raise InputError(f"The outputs cannot be kept in {request.path}: {error.strerror}.") from error
    buffers.fill_inputs()
    buffers.upload_inputs()
    runner.warmth.cool()
    runner.channel.status("")
