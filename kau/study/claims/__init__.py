"""The measurement for each claim in `paper.csv`: a list of intervals, from one data set and backbone.

A lookup of anything that was not run raises `NotMeasuredError`. Any other exception is a bug.
"""
