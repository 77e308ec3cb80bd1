"""Data, timing, checks and reports that the benchmarks share."""
