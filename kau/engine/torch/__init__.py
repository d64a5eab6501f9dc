"""The reference implementation of every operation. It uses autograd, and supports any device and backbone."""
