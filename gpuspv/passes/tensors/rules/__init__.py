"""What each op on tensors adds to the graph."""
