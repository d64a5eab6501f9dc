"""The training loop and filtered evaluation."""
