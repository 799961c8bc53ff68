"""Settings as trtexec's flags."""

from __future__ import annotations

from trtview.protocol.settings import Settings


def _named_flag(flag: str, values: dict[str, str]) -> list[str]:
    items = [f"'{name}':{value}" if ":" in name or "," in name else f"{name}:{value}" for name, value in values.items()]
    return [f"{flag}={','.join(items)}"] if items else []


def shapes_flag(flag: str, shapes: dict[str, list[int]]) -> list[str]:
    return _named_flag(flag, {name: "x".join(map(str, shape)) or "scalar" for name, shape in shapes.items()})


def _build_flags(settings: Settings) -> list[str]:
    choices = settings.build_choices
    sources = ",".join(f"{'+' if is_wanted else '-'}{name}" for name, is_wanted in choices.tactic_sources.items())
    return [
        *["--fp16"] * settings.fp16,
        *("--sparsity=enable" if switch == "sparsity" else f"--{switch}" for switch in choices.switches),
        *(f"--{flag}={value}" for flag, value in choices.numbers.items()),
        *[f"--tacticSources={sources}"] * bool(sources),
        *(f"--{flag}={','.join(entries)}" for flag, entries in choices.io_formats.items()),
        *[f"--precisionConstraints={choices.precision_constraints}"] * (choices.precision_constraints != "none"),
        *(each for flag, types in choices.layer_types.items() for each in _named_flag(f"--{flag}", types)),
        *(each for key, shapes in settings.shape_ranges.items() for each in shapes_flag(f"--{key}Shapes", shapes)),
        *[f"--memPoolSize=workspace:{settings.workspace_mib or 0:.10g}"] * (settings.workspace_mib is not None),
        *["--allowGPUFallback"] * settings.allow_gpu_fallback,
        f"--profilingVerbosity={choices.verbosity}",
    ]


def trtexec_command(settings: Settings, version: str) -> list[str]:
    source = (
        [f"--onnx={settings.path}", *_build_flags(settings)] if settings.is_onnx else [f"--loadEngine={settings.path}"]
    )
    return [
        "tensorrt_rtx" if version.startswith("RTX") else "trtexec",
        *source,
        *[f"--saveEngine={settings.save_engine}"] * bool(settings.save_engine and settings.is_onnx),
        *(each for shapes in settings.shape_sets[:1] for each in shapes_flag("--shapes", shapes)),
        *[f"--useProfile={settings.profile}"] * bool(settings.profile),
        *[f"--useDLACore={settings.dla_core}"] * (settings.dla_core is not None),
        *(f"--plugins={path}" for path in settings.static_plugins),
        *(f"--dynamicPlugins={path}" for path in settings.dynamic_plugins),
        *running_flags(version, settings.cuda_graph, settings.spin_wait, settings.transfers),
    ]


def running_flags(version: str, cuda_graph: bool, spin_wait: bool, transfers: bool) -> list[str]:
    """TensorRT 11 turned all three defaults round."""
    major = version.partition(".")[0]
    if major.isdigit() and int(major) >= 11:
        wanted = {"--noCudaGraph": not cuda_graph, "--noSpinWait": not spin_wait, "--includeDataTransfers": transfers}
    else:
        wanted = {"--useCudaGraph": cuda_graph, "--useSpinWait": spin_wait, "--noDataTransfers": not transfers}
    return [flag for flag, is_wanted in wanted.items() if is_wanted]
