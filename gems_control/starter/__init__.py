"""What `gems init` writes: a robot, a mechanism and a safety file for any description."""
