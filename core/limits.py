"""What every interface lets a setting be. This imports nothing heavy, so that menus and `--help` can use it."""

DEFAULT_FPS = 30.0
"""For a sequence whose rate nothing states."""
FRAME_RATES = (0.1, 10_000)
HEIGHTS = (0.3, 3)
"""Of a person, in metres."""
MAX_SMOOTHING = 100
MAX_VIEWS = 16
