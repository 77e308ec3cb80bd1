"""Small helpers that know nothing of resampling."""
