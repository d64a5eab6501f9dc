"""The Python equivalents of the commands. The package `kau` exports all of them."""
