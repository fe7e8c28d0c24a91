"""What kernels and host code agree on: signatures, parameters, keys and the manifest."""
