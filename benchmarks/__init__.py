"""Every figure in docs/benchmarks.md: `python -m benchmarks --shared FOLDER [PART...]`."""
