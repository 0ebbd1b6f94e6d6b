"""What changes a torque before it is sent: a file for each limiter, and the solver."""
