"""Tensor programs: linalg and tensor ops become fused kernels, and host code to launch them.

    ops -> graph -> fusion -> memory plan -> launches      once, for the file
                    kernel -> schedule -> gpu.func         for each kind of target

`docs/contributing/tensors.md` explains the steps.
"""
