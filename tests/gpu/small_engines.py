"""Builds a tiny engine that has one awkward feature. usage: small_engines.py NAME OUTPUT

Exits with UNSUPPORTED where this TensorRT cannot build it.
"""

import sys
from pathlib import Path

import numpy as np

UNSUPPORTED = 77


def relu(trt, network, tensor):
    return network.add_activation(tensor, trt.ActivationType.RELU).get_output(0)


def data_dependent(trt, builder, network, config):
    config.add_optimization_profile(builder.create_optimization_profile())  # 8.5 wants one even for static inputs
    return [network.add_non_zero(relu(trt, network, network.add_input("x", trt.float32, (64, 64)))).get_output(0)]


def shape_input(trt, builder, network, config):
    cut = network.add_slice(network.add_input("x", trt.float32, (32, 32)), (0, 0), (1, 1), (1, 1))
    cut.set_input(2, network.add_input("size", trt.int32, (2,)))
    profile = builder.create_optimization_profile()
    profile.set_shape_input("size", [1, 1], [8, 16], [32, 32])
    config.add_optimization_profile(profile)
    return [relu(trt, network, cut.get_output(0))]


def two_profiles(trt, builder, network, config):
    for low, usual, high in ((1, 4, 8), (16, 32, 1 << 20)):
        profile = builder.create_optimization_profile()
        profile.set_shape("x", (low, 1024), (usual, 1024), (high, 1024))
        config.add_optimization_profile(profile)
    return [relu(trt, network, network.add_input("x", trt.float32, (-1, 1024)))]


def vectorised(trt, builder, network, config):
    tensor = network.add_input("x", trt.float16, (2, 3, 33, 31))
    tensor.allowed_formats = 1 << int(trt.TensorFormat.HWC8)
    if "rtx" not in trt.__name__ and hasattr(trt.BuilderFlag, "FP16"):
        config.set_flag(trt.BuilderFlag.FP16)
    return [network.add_pooling_nd(tensor, trt.PoolingType.MAX, (2, 2)).get_output(0)]


def many_types(trt, builder, network, config):
    outputs = []
    for name in ("HALF", "INT32", "BOOL", "UINT8", "INT64", "BF16"):
        if hasattr(trt.DataType, name):
            tensor = network.add_input(name, getattr(trt.DataType, name), (5, 7))
            if hasattr(network, "add_cast"):
                layer = network.add_cast(tensor, trt.float32)
            else:
                layer = network.add_identity(tensor)
                layer.set_output_type(0, trt.float32)
            outputs.append(relu(trt, network, layer.get_output(0)))
    return outputs


def plugin(trt, builder, network, config):
    trt.init_libnvinfer_plugins(builder.logger, "")
    creator = trt.get_plugin_registry().get_plugin_creator("CustomGeluPluginDynamic", "1")
    precision = np.array([0], np.int32)
    made = creator.create_plugin(
        "gelu", trt.PluginFieldCollection([trt.PluginField("type_id", precision, trt.PluginFieldType.INT32)])
    )
    return [network.add_plugin_v2([network.add_input("x", trt.float32, (8, 1, 256, 1, 1))], made).get_output(0)]


def names_only(trt, builder, network, config):
    config.profiling_verbosity = trt.ProfilingVerbosity.LAYER_NAMES_ONLY
    softmax = network.add_softmax(relu(trt, network, network.add_input("x", trt.float32, (64, 256))))
    softmax.axes = 2
    return [softmax.get_output(0)]


def verbosity_none(trt, builder, network, config):
    outputs = names_only(trt, builder, network, config)
    config.profiling_verbosity = trt.ProfilingVerbosity.NONE
    return outputs


def empty_output(trt, builder, network, config):
    tensor = relu(trt, network, network.add_input("x", trt.float32, (8, 8)))
    return [tensor, network.add_slice(tensor, (0, 0), (0, 8), (1, 1)).get_output(0)]


ENGINES = {
    make.__name__: make
    for make in (
        data_dependent,
        shape_input,
        two_profiles,
        vectorised,
        many_types,
        plugin,
        names_only,
        verbosity_none,
        empty_output,
    )
}


def main(name, output):
    from trtview.worker.tensorrt.runtime_module import import_tensorrt, is_before_10, is_rtx

    trt = import_tensorrt(None)
    logger = trt.Logger(trt.Logger.WARNING)
    builder = trt.Builder(logger)
    network, config = builder.create_network(int(is_before_10(trt))), builder.create_builder_config()
    config.profiling_verbosity = trt.ProfilingVerbosity.DETAILED
    config.set_memory_pool_limit(trt.MemoryPoolType.WORKSPACE, 1 << 30)
    if is_rtx(trt):
        config.num_compute_capabilities = 1
        config.set_compute_capability(trt.ComputeCapability.CURRENT, 0)
    else:
        config.set_tactic_sources(0)
    try:
        for tensor in ENGINES[name](trt, builder, network, config):
            network.mark_output(tensor)
    except AttributeError as error:
        print(error, file=sys.stderr)
        return UNSUPPORTED
    plan = builder.build_serialized_network(network, config)
    if plan is None:
        return UNSUPPORTED
    Path(output).write_bytes(plan)
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
