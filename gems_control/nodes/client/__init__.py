"""Clients of the running nodes, for commands, scripts, the viewer and tests."""
