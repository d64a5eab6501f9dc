"""The kernels of each backbone. `base` specifies what a module here defines."""
