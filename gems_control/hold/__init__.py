"""The controllers that the gate falls back on. Their torque passes the same limits as any other."""
