"""What several nodes need: the loop, its inputs, parameters and what they show of themselves."""
