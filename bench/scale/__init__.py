"""Peak memory, and data larger than memory."""
