"""Formatting of tables and figures."""
