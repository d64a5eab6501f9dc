"""The code that the workflow's rules run, one module per stage."""
