"""MLIR text and xDSL IR: reading, checking, outlining and printing."""
