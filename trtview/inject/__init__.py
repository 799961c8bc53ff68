"""The C library that is loaded into someone else's program, and the layout of what it says."""
