"""Benchmarks: each figure is measured beside a peer, a floor or ground truth, in the same run."""
