"""What is worked out or tried before a robot works. Nothing here runs in its loop."""
