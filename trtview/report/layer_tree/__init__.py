"""The rows of the layer tree, sorted and filtered, for the report and the screen."""
