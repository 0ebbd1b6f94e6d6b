"""Guided runs that move a robot, each written once for the nodes and for the simulator."""
