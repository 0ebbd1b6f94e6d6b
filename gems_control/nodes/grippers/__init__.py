"""The `grippers` node."""
