"""What the safety file adds to the estimate, for a monitor and a limiter to share."""
