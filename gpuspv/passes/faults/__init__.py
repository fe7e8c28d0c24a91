"""Failures in kernels: `cf.assert`, and the bounds checks of a checked build."""
