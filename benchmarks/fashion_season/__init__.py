"""The parts of the benchmark `season`."""
