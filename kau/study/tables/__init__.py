"""One table per module. Each defines `build_table(measurements) -> DataFrame`."""
