"""Resampling CSV and Parquet files in bounded memory. Messages name the command's options."""
