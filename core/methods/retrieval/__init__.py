"""Yasin and Krüger 2021: reconstruction from retrieved poses."""

from .method import lift

__all__ = ["lift"]
