"""What is worked out before a robot works. Nothing here runs in its loop."""
