"""What SCons, the command line and the runner share: jobs, workers, fingerprints and outputs."""
