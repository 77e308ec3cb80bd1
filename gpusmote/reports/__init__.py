"""Reports that answer two questions: does resampling help, and could the new rows be real?"""
