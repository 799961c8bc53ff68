"""`--loadInputs` with images: which ones, for which input, and how they become its values."""
