"""What a profile and its runs are. Needs only numpy, and runs on Python 3.8."""
