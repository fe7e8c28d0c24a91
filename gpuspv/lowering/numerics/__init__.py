"""Exact arithmetic, built from whatever the target has."""
