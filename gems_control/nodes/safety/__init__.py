"""The `safety` node, which runs the gate."""
