"""From canonical hands to the fingers of any rig, on plain data."""
