"""Negative samplers."""
