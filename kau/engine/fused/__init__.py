"""The engine's operations as fused Numba kernels for the CPU."""
