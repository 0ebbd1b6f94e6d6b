"""From sensors to one estimate of the robot: its state, its support, and the forces on it."""
