"""Every sampler through every interface, on data that none was tuned to."""
