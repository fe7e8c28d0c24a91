"""A kernel's boundary on each API."""
