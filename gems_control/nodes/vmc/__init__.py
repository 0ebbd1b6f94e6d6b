"""The `vmc` node, and what it is sent and tells."""
