"""Makes the networks that `benchmarks.networks` times. `docs/schedules.md` lists what it needs."""
