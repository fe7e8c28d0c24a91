"""Ops, types and attributes: what the IR is made of."""
