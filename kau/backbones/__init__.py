"""Score functions in torch, one `Backbone` subclass per module."""
