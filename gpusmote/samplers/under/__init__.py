"""The methods that drop rows."""
