"""How long work tells its caller how far it is."""

from collections.abc import Callable

Progress = Callable[[int, int], None]
"""Told how many steps are done, and of how many. It may raise to cancel the work."""
