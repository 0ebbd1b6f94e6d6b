"""The GEMs body: its declaration, the URDF generated from it, and the audit of that URDF."""
