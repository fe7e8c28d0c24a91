"""The steps of `compiler.py` that take more than a few lines."""
