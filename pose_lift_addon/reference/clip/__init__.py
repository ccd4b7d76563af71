"""A reference that is a clip: its data, the frame that it shows, and its keys."""
