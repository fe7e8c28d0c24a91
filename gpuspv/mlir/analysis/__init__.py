"""Facts about the IR, worked out without changing it."""
