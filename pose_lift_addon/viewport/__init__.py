"""The markers over the picture: drawing them, and the mouse."""
