"""From canonical poses to a rig's channels, and back."""
