"""rankgauge beside other tools. `python -m benchmarks --help` says how to run it."""
