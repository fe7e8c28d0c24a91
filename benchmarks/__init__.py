"""Times gpuspv beside its peers. Run `python -m benchmarks [names]`."""
