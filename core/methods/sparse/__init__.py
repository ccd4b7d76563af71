"""Jiang et al. 2022: sparse combinations of basis poses, and JSL3D."""
