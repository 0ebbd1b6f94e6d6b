"""From raw samples to a state that control can use: spikes removed, and lasting faults named."""
