"""Short stories told through the real nodes."""
