"""The space that a robot's links take up, and the distances between them."""
