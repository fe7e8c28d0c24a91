"""One lowering rule per op, in a file per family of ops."""
