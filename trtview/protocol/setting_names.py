"""The names that settings choose from. The command line needs these, and not the settings, to open a file."""

PASSES = ("clean", "layers", "kernels")
CURES = ("graph", "memory", "wait", "keep-warm", "eager", "runtime-cache")
LAYER_TYPE_FLAGS = ("layerPrecisions", "layerOutputTypes")
