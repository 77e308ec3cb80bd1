"""Over-samplers for targets that are not one class a row."""
