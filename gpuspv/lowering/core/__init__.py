"""The walk over a kernel's ops, and the values that it carries."""
