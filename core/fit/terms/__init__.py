"""What can be known about a scene, one file a term."""
