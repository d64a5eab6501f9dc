"""Hyperparameter search and depth matching."""
