"""The steps that set an option of the builder, or of how the engine is run."""

from __future__ import annotations

from trtview.protocol.settings import Settings
from trtview.tuning.steps.baseline import Baseline
from trtview.tuning.steps.step import Step, Tier


class CudaGraph(Step):
    """Launches the engine as a CUDA graph."""

    name = "graph"
    change = "a CUDA graph"
    finding = "launch-bound"
    tier = Tier.RUN_TIME
    usually_wins = True

    def applies(self, baseline: Baseline) -> bool:
        return not baseline.settings.method.cuda_graph

    def configure(self, settings: Settings, baseline: Baseline) -> Settings:
        return settings.with_method(cuda_graph=True)


class SpinWait(Step):
    """Spins while it waits for the GPU."""

    name = "spin-wait"
    change = "a spin wait"
    metric = "wall_ms"
    tier = Tier.RUN_TIME
    usually_wins = True

    def applies(self, baseline: Baseline) -> bool:
        return not baseline.settings.method.spin_wait

    def configure(self, settings: Settings, baseline: Baseline) -> Settings:
        return settings.with_method(spin_wait=True)


class _BuilderNumber(Step):
    """Sets one of the builder's numbers, which go by the names of trtexec's flags."""

    tier = Tier.BUILDER
    flag: str
    value: int

    def configure(self, settings: Settings, baseline: Baseline) -> Settings:
        return settings.with_build(numbers={**settings.build.numbers, self.flag: self.value})


class HighestLevel(_BuilderNumber):
    """Has the builder try every tactic."""

    name = "level-5"
    change = "builder optimisation level 5"
    flag = "builderOptimizationLevel"
    value = 5

    def applies(self, baseline: Baseline) -> bool:
        return baseline.api_version >= (8, 6) and baseline.settings.build.numbers.get(self.flag) != self.value


class NoAuxStreams(_BuilderNumber):
    """Runs every layer on one stream."""

    name = "no-aux-streams"
    change = "no auxiliary streams"
    flag = "maxAuxStreams"
    value = 0

    def applies(self, baseline: Baseline) -> bool:
        return bool(baseline.run.environment.aux_streams)


class AuxStreams(_BuilderNumber):
    """Lets branches of the network run side by side."""

    name = "aux-streams"
    change = "up to 4 auxiliary streams"
    flag = "maxAuxStreams"
    value = 4

    def applies(self, baseline: Baseline) -> bool:
        return baseline.api_version >= (8, 6) and not baseline.run.environment.aux_streams


class UnlimitedWorkspace(Step):
    """Lifts the limit that the user put on the workspace."""

    name = "workspace"
    change = "no limit on the workspace"
    tier = Tier.BUILDER

    def applies(self, baseline: Baseline) -> bool:
        return baseline.settings.build.workspace_mib is not None

    def configure(self, settings: Settings, baseline: Baseline) -> Settings:
        return settings.with_build(workspace_mib=None)
