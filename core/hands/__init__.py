"""Fingers from landmarks: a second, smaller body in the same fit, solved after the first."""
