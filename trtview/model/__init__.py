"""What a run is, and the events that describe one. Needs only numpy, and runs on Python 3.8."""
