"""What finds faults: a file for each monitor."""
