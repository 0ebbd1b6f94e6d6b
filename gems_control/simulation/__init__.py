"""Simulated plants: physics engines behind one interface, with drives, sensors and a battery."""
