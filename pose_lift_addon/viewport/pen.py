"""Smooth lines, shapes and text in a viewport's pixels. Sizes are given at a UI scale of 1."""

from __future__ import annotations

from collections.abc import Sequence

import blf
import bpy
import gpu
import numpy as np
from gpu_extras.batch import batch_for_shader

Colour = tuple[float, float, float, float]
SHADOW: Colour = (0.0, 0.0, 0.0, 0.6)
WHITE: Colour = (1.0, 1.0, 1.0, 1.0)
SIDES: dict[str, tuple[Colour, int, float]] = {
    "left": ((0.25, 0.72, 1.0, 1.0), 20, 0),
    "right": ((1.0, 0.62, 0.16, 1.0), 4, np.pi / 4),
    "": ((0.92, 0.92, 0.92, 1.0), 4, 0),
}
"""Each side's colour, and the corners and turn of its shape."""
DARK: Colour = (0.08, 0.08, 0.08, 0.85)
GOOD: Colour = (0.45, 0.95, 0.45, 1.0)
BAD: Colour = (1.0, 0.25, 0.25, 1.0)


def side_of(*names: str) -> str:
    sides = {name.split("_")[0] for name in names} & {"left", "right"}
    return sides.pop() if len(sides) == 1 else ""


def side_colour(name: str) -> Colour:
    return SIDES[side_of(name)][0]


def faded(colour: Colour, share: float) -> Colour:
    return (*colour[:3], colour[3] * share)


class Pen:
    def __init__(self, region: bpy.types.Region, scale: float) -> None:
        self.scale = scale
        self._viewport = (region.width, region.height)

    def _draw(self, shader: gpu.types.GPUShader, kind: str, points: np.ndarray, colour: Colour) -> None:
        positions = np.zeros((len(points), 3), np.float32)
        positions[:, :2] = points
        gpu.state.blend_set("ALPHA")
        shader.uniform_float("color", colour)
        batch_for_shader(shader, kind, {"pos": positions}).draw(shader)
        gpu.state.blend_set("NONE")

    def lines(self, ends: Sequence[np.ndarray] | np.ndarray, colour: Colour, width: float = 1.0) -> None:
        """Each pair of points is a line."""
        if len(ends):
            shader = gpu.shader.from_builtin("POLYLINE_UNIFORM_COLOR")
            shader.bind()
            shader.uniform_float("viewportSize", self._viewport)
            shader.uniform_float("lineWidth", width * self.scale)
            self._draw(shader, "LINES", np.reshape(ends, (-1, 2)), colour)

    def dashes(self, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        count = min(int(np.hypot(*(end - start)) / (9 * self.scale)) + 1, 200)
        return np.linspace(start, end, 2 * count)

    def outline(self, corners: np.ndarray, colour: Colour, width: float = 1.0) -> None:
        self.lines(np.stack([corners, np.roll(corners, 1, 0)], 1), colour, width)

    def fill(self, corners: np.ndarray, colour: Colour) -> None:
        """A convex polygon."""
        shader = gpu.shader.from_builtin("UNIFORM_COLOR")
        shader.bind()
        fan = [(0, corner, corner + 1) for corner in range(1, len(corners) - 1)]
        self._draw(shader, "TRIS", corners[np.ravel(fan)], colour)

    def polygon(self, middle: np.ndarray, radius: float, sides: int = 20, turn: float = 0.0) -> np.ndarray:
        angles = turn + np.arange(sides) * 2 * np.pi / sides
        return middle + radius * self.scale * np.column_stack([np.cos(angles), np.sin(angles)])

    def shape(self, corners: np.ndarray, inside: Colour, edge: Colour, width: float = 1.2) -> None:
        self.fill(corners, inside)
        self.outline(corners, edge, width)

    def width_of(self, text: str, size: float = 11) -> float:
        blf.size(0, size * self.scale)
        return blf.dimensions(0, text)[0]

    def text(self, text: str, middle: np.ndarray, colour: Colour = WHITE, size: float = 11) -> None:
        blf.position(
            0, round(middle[0] - self.width_of(text, size) / 2), round(middle[1] - 0.36 * size * self.scale), 0
        )
        blf.color(0, *colour)
        blf.draw(0, text)

    def card(self, corner: np.ndarray, size: np.ndarray, edge: Colour | None = None) -> None:
        """A dark rounded box from its lower left corner."""
        radius = 4
        middles = corner + radius * self.scale + (size - 2 * radius * self.scale) * [(1, 1), (0, 1), (0, 0), (1, 0)]
        arcs = [self.polygon(middle, radius, 12, quarter * np.pi / 2)[:4] for quarter, middle in enumerate(middles)]
        self.shape(np.concatenate(arcs), (0.09, 0.09, 0.09, 0.9), edge or (0.3, 0.3, 0.3, 0.9), 1)

    def tooltip(self, text: str, at: np.ndarray) -> None:
        """Above a point and to its right, but not under the sidebar."""
        size = np.array([self.width_of(text) + 14 * self.scale, 22 * self.scale])
        sidebar = next(region for region in bpy.context.area.regions if region.type == "UI")
        edge = self._viewport[0] - sidebar.width * bpy.context.preferences.system.use_region_overlap
        corner = at + 16 * self.scale
        corner[0] = max(min(corner[0], edge - size[0] - 4 * self.scale), 0)
        self.card(corner, size)
        self.text(text, corner + size / 2)
