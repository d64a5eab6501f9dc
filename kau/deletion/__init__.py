"""Execution, recording and verification of deletion requests on a user's model."""
