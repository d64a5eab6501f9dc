"""The updates that are applied to a release, and the metrics and checks computed from them."""
