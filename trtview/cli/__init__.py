"""Options, inputs and outputs that the commands share."""
