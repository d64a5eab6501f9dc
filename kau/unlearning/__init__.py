"""The unlearning request, the epoch loop that all methods share, and the methods."""
