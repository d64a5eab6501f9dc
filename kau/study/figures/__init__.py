"""One figure per module. Each defines `draw_figure(measurements) -> Figure`."""
