"""Utilities for every layer: errors, configuration, files, random number generators and progress bars."""
