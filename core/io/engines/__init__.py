"""Adds clips to glTF and FBX files, and leaves the rest of them as it is."""
