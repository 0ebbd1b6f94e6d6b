"""Coordinates: what a component acts on."""
