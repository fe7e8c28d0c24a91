"""Compile MLIR GPU kernels to SPIR-V for Vulkan and OpenCL."""

__version__ = "0.1.0"
