"""Time on the CPU, beside the peers."""
