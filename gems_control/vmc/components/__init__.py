"""Components: what pushes on a coordinate."""
