"""Rewrites ops as simpler ones, so that kernels and host code need rules for only those."""
