"""Results for people: figures to draw, plots, progress and scorecards."""
