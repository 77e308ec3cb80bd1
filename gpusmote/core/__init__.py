"""The one route from a sampler and its data to a result."""
