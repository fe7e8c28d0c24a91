"""Memrefs: the memory behind them, their descriptors, and access to their elements."""
