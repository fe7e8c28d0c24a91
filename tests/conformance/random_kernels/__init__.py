"""Seeded random kernels without undefined behaviour, and what they must compute.

`python -m tests.conformance.random_kernels --help` describes long runs.
"""
