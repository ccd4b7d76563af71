"""What the panel keeps of a clip, so that a few of its frames can be corrected and keyed again. Without Blender."""
