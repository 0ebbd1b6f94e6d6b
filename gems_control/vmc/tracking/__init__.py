"""Following joint trajectories: the reference, its seams, feed-forward and adaptation."""
