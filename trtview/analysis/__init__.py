"""Pure functions of runs: fusion, spikes, comparison and findings."""
