"""Settings as trtexec's flags."""

from __future__ import annotations


def shapes_flag(flag: str, shapes: dict[str, list[int]]) -> list[str]:
    names = {name: f"'{name}'" if ":" in name else name for name in shapes}
    items = [f"{names[name]}:{'x'.join(map(str, shape)) or 'scalar'}" for name, shape in shapes.items()]
    return [f"{flag}={','.join(items)}"] if items else []


def running_flags(version: str, cuda_graph: bool, spin_wait: bool, transfers: bool) -> list[str]:
    """TensorRT 11 turned all three defaults round."""
    major = version.partition(".")[0]
    if major.isdigit() and int(major) >= 11:
        wanted = {"--noCudaGraph": not cuda_graph, "--noSpinWait": not spin_wait, "--includeDataTransfers": transfers}
    else:
        wanted = {"--useCudaGraph": cuda_graph, "--useSpinWait": spin_wait, "--noDataTransfers": not transfers}
    return [flag for flag, is_wanted in wanted.items() if is_wanted]
