"""The performance-critical operations, with a reference implementation in torch and fused kernels in Numba."""
