"""Training losses, one `Loss` subclass per module."""
