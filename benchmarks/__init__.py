"""Benchmarks of kau, PyKEEN and plain torch with the same workloads and thread counts: `make benchmark`."""
