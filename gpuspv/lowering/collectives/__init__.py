"""What threads do together: lanes, convergence and reductions."""
