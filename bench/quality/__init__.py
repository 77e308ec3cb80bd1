"""What resampling does to a model's scores."""
