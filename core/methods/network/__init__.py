"""The default method: a network proposes each pose, and the fit refines it."""
