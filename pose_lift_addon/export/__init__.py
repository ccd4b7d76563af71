"""Opening rig files and writing finished ones, without a window."""
