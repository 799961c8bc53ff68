"""Turns the options for running an engine into the four records of a worker's settings."""

from __future__ import annotations

import argparse
import os

import platformdirs

from trtview.cli.engine_options import BUILD_NUMBERS, BUILD_SWITCHES, IO_FORMAT_FLAGS, OLD_VERBOSITIES
from trtview.model.errors import UsageError
from trtview.model.samples import MOST_SHAPE_SETS
from trtview.protocol.setting_names import LAYER_TYPE_FLAGS
from trtview.protocol.settings import (
    DEFAULT_GAPS_S,
    BuildSettings,
    EngineSettings,
    MethodSettings,
    ScheduleSettings,
    Settings,
)

TRTEXEC_DURATION_S = 3.0
_LEFT_TO_TENSORRT = (None, -1)


def settings_for(path: str, chosen: argparse.Namespace, is_endless: bool = False) -> Settings:
    """Returns how to run an engine or a model. With `is_endless`, it runs until stopped unless told how long."""
    _check_combination(chosen)
    return Settings(
        engine_settings(path, chosen),
        build_settings(chosen),
        method_settings(chosen),
        schedule_settings(chosen, is_endless),
    )


def runtime_cache_folder() -> str:
    """Returns where the kernels that TensorRT-RTX compiles are kept."""
    return str(platformdirs.user_cache_path("trtview") / "kernels")


def engine_settings(path: str, chosen: argparse.Namespace) -> EngineSettings:
    cache_folder = "" if chosen.no_runtime_cache else runtime_cache_folder()
    return EngineSettings(
        path,
        runtime=chosen.runtime,
        cuda=chosen.cuda,
        device=chosen.device,
        stated_tflops=chosen.peak_tflops,
        stated_gbps=chosen.peak_gbps,
        dla_core=chosen.useDLACore,
        static_plugins=chosen.staticPlugins,
        dynamic_plugins=chosen.dynamicPlugins,
        allow_host_code=chosen.versionCompatible,
        runtime_cache_folder=cache_folder,
        profile=chosen.useProfile,
        shape_sets=chosen.shapes,
        input_files=_input_files(chosen),
        seed=chosen.seed,
    )


def build_settings(chosen: argparse.Namespace) -> BuildSettings:
    given = vars(chosen)
    ranges = {"min": chosen.minShapes, "opt": chosen.optShapes, "max": chosen.maxShapes}
    return BuildSettings(
        switches=[flag for flag in (*BUILD_SWITCHES, "sparsity", "versionCompatible") if given[flag]],
        numbers={flag: given[flag] for flag in BUILD_NUMBERS if given[flag] not in _LEFT_TO_TENSORRT},
        tactic_sources=chosen.tacticSources,
        io_formats={flag: given[flag].lower().split(",") for flag in IO_FORMAT_FLAGS if given[flag]},
        verbosity=OLD_VERBOSITIES.get(chosen.profilingVerbosity, chosen.profilingVerbosity),
        layer_types={flag: given[flag] for flag in LAYER_TYPE_FLAGS if given[flag]},
        precision_constraints=chosen.precisionConstraints,
        allow_gpu_fallback=chosen.allowGPUFallback,
        shape_ranges={bound: shapes for bound, shapes in ranges.items() if shapes},
        workspace_mib=chosen.memPoolSize,
        save_engine=chosen.saveEngine,
        timing_cache=chosen.timingCacheFile,
        cache_folder=str(platformdirs.user_cache_path("trtview") / "engines"),
    )


def method_settings(chosen: argparse.Namespace) -> MethodSettings:
    needs_one_in_flight = chosen.exposeDMA or _flag_that_needs_one_in_flight(chosen)
    return MethodSettings(
        pageable=chosen.pageable,
        cuda_graph=chosen.useCudaGraph,
        spin_wait=chosen.useSpinWait,
        transfers=not chosen.noDataTransfers,
        idle_ms=chosen.idleTime,
        rate_hz=chosen.rate,
        streams=chosen.infStreams or 1,
        overlaps_copies=chosen.infStreams is not None and not needs_one_in_flight,
        threads=chosen.threads,
        telemetry=not chosen.no_telemetry,
    )


def schedule_settings(chosen: argparse.Namespace, is_endless: bool) -> ScheduleSettings:
    gaps_ask_for_a_sweep = chosen.gaps is not None and not is_endless  # in the interface, a key starts it
    return ScheduleSettings(
        passes=chosen.passes,
        warm_up_ms=chosen.warmUp,
        duration_s=_duration_s(chosen, is_endless),
        iterations=chosen.iterations or ScheduleSettings.iterations,
        probes=not chosen.no_probes and chosen.passes != ["clean"],
        cold_starts=chosen.cold_starts,
        size_sweep=chosen.size_sweep,
        idle_sweep=chosen.idle_sweep or gaps_ask_for_a_sweep,
        gaps_s=chosen.gaps or list(DEFAULT_GAPS_S),
        sweep_rounds=chosen.rounds,
        cures=chosen.cures,
    )


def _duration_s(chosen: argparse.Namespace, is_endless: bool) -> float | None:
    """Returns how long to measure, or None for no end."""
    if chosen.duration is None:
        if is_endless and not chosen.iterations:
            return None
        return TRTEXEC_DURATION_S
    if chosen.duration < 0:
        return None
    return float(chosen.duration)


def _input_files(chosen: argparse.Namespace) -> dict[str, str]:
    files_by_input: dict[str, str] = {}
    for files in chosen.loadInputs:
        files_by_input.update(files)
    for path in files_by_input.values():
        if not os.path.isfile(path):
            raise UsageError(f"--loadInputs: {path}: no such file.")
    return files_by_input


def _check_combination(chosen: argparse.Namespace) -> None:
    """Refuses options that cannot hold together."""
    if len(chosen.shapes) > MOST_SHAPE_SETS:
        raise UsageError(f"--shapes can be given at most {MOST_SHAPE_SETS} times.")
    if len(chosen.shapes) > 1 and (chosen.rate or chosen.idleTime):
        raise UsageError("--rate and --idleTime take one shape. Measure each shape in a run of its own.")
    streams = chosen.infStreams or 1
    flag = _flag_that_needs_one_in_flight(chosen)
    if streams > 1 and flag:
        raise UsageError(f"{flag} needs one inference in flight. Leave out --infStreams, or see `trtview capacity`.")


def _flag_that_needs_one_in_flight(chosen: argparse.Namespace) -> str | None:
    if chosen.idleTime:
        return "--idleTime"
    if chosen.rate:
        return "--rate"
    if len(chosen.shapes) > 1:
        return "A second --shapes"
    if chosen.idle_sweep or chosen.gaps:
        return "--idle-sweep"
    if "keep-warm" in chosen.cures:
        return "--try keep-warm"
    return None
