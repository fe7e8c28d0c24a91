"""How a fused kernel is spread over threads. `interface.py` says what a schedule is."""
