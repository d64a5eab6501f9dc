"""Reduction of measured ranks to the measurement files and their aggregates."""
