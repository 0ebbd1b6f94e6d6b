"""Learning a robot's masses, inertias and friction from its own motion."""
