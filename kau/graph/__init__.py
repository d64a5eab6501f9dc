"""Triples, their labels, data sets and splits. Nothing here imports torch."""
