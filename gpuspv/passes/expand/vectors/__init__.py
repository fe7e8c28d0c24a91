"""Vector ops, as arithmetic and accesses on their lanes: written out, or in loops if many."""
