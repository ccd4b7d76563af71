"""Landmark files, one module a format."""
