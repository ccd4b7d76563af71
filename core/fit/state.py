"""The body, the floor and the cameras at one value of a fit's unknowns, with their analytic derivatives."""

from __future__ import annotations

from dataclasses import replace
from functools import cached_property

import numpy as np

from ..blas import product
from ..body import rotations
from ..body.camera import Camera
from ..body.kinematics import to_world
from ..body.placement import UP, in_other_world
from .parameters import Parameters, Scene

_EYE, _LEVEL = np.eye(3), np.array([1.0, 1, 0])


class State:
    """Everything is in the world of the start. Only `scene` turns that so that the floor is Z = 0 again."""

    def __init__(self, start: Scene, parameters: Parameters, x: np.ndarray) -> None:
        self.start, self.parameters, self.x = start, parameters, x
        self.motion = parameters.motion(start.motion, x) if np.count_nonzero(x) else start.motion

    @cached_property
    def world(self) -> np.ndarray:
        """(F, B, 3, 3) the bones' rotations."""
        return to_world(rotations.to_matrix(self.motion.wxyz), self.motion.skeleton.parents)

    @cached_property
    def _vectors(self) -> np.ndarray:
        return self.parameters.points.turned_vectors(self.world)

    @cached_property
    def offsets(self) -> np.ndarray:
        """(F, N + B, 3) from the pelvis: the named points, then the bones' heads."""
        points = self.parameters.points
        return points.membership @ (self._vectors * self.motion.lengths.take(points.term_lengths, 1)[..., None])

    def points(self, numbers: np.ndarray) -> np.ndarray:
        return self.motion.root[:, None] + self.offsets.take(numbers, 1)

    def _offsets_of(self, numbers: np.ndarray) -> np.ndarray:
        """(F, R, 3) of points given as (R,) or (F, R)."""
        if numbers.ndim == 1:
            return self.offsets.take(numbers, 1)
        return self.offsets[np.arange(len(self.x))[:, None], numbers]

    def value(self, key: str | tuple[str, int]) -> np.ndarray | None:
        columns = self.parameters.columns.get(key)
        return None if columns is None else self.x[:, columns]

    @cached_property
    def _twists(self) -> np.ndarray:
        """(F, 6, D) the axis that each unknown turns about, and the velocity that it gives the pelvis's place."""
        layout = self.parameters
        gibbs = layout.gibbs(self.x).take(layout.turn_bones, 1)
        axes = rotations.apply(self.world.take(layout.turn_bones, 1), rotations.gibbs_axes(-gibbs, layout.turn_axes))
        twists = np.zeros((len(self.x), 6, layout.size), axes.dtype)
        twists[:, :3, layout.turns] = axes.swapaxes(1, 2)
        heads = self.offsets.take(len(layout.names) + layout.turn_bones, 1)
        twists[:, 3:, layout.turns] = rotations.cross(heads, axes).swapaxes(1, 2)
        if columns := layout.columns.get("root"):
            twists[:, 3:, columns] = _EYE
        return twists

    def jacobian(self, numbers: np.ndarray, directions: np.ndarray) -> np.ndarray:
        """(F, R, D) the derivative of each point, given as (R,) or (F, R), along its direction (F, R, 3)."""
        layout, directions = self.parameters, directions.astype(self.offsets.dtype, copy=False)
        offsets = self._offsets_of(numbers)
        result = np.concatenate([rotations.cross(offsets, directions), directions], -1) @ self._twists
        result *= layout.moves_point.take(numbers, 0)
        size = self.value("size")
        if columns := layout.columns.get("lengths"):
            along = (directions @ self._vectors.swapaxes(1, 2)) * layout.points.membership.take(numbers, 0)
            result[..., columns] = along @ layout.term_lengths * (1 if size is None else np.exp(size)[..., None])
        if size is not None:
            result[..., layout.columns["size"].start] = rotations.dot(offsets, directions)
        return result

    def summed_jacobian(self, numbers: np.ndarray, directions: np.ndarray) -> np.ndarray:
        """(F, 1, D) the sum of `jacobian`'s rows for points (R,), in a fraction of its time."""
        layout, directions = self.parameters, directions.astype(self.offsets.dtype, copy=False)
        offsets, count = self.offsets[:, numbers], len(directions)
        wrenches = np.concatenate([rotations.cross(offsets, directions), directions], -1).swapaxes(1, 2)
        carried = product(wrenches.reshape(6 * count, -1), layout.moves_point[numbers]).reshape(count, 6, -1)
        result, size = np.einsum("fwd,fwd->fd", carried, self._twists), self.value("size")
        if columns := layout.columns.get("lengths"):
            along = rotations.dot(layout.points.membership[numbers].T @ directions, self._vectors)
            result[:, columns] = along @ layout.term_lengths * (1 if size is None else np.exp(size))
        if size is not None:
            result[:, layout.columns["size"].start] = rotations.dot(offsets, directions).sum(1)
        return result[:, None]

    def turn_jacobian(self, bones: np.ndarray, axes: np.ndarray) -> np.ndarray:
        """(F, R, D) how fast each bone, given as (R,) or (F, R), turns about its axis (F, R, 3)."""
        return axes.astype(self.offsets.dtype) @ self._twists[:, :3] * self.parameters.moves_bone[bones]

    def _pivot(self, key: str | tuple[str, int]) -> np.ndarray:
        """(F, 3) floor and cameras turn about the body, which keeps a turn from acting as a shift."""
        root = self.start.motion.root
        return np.broadcast_to(root.mean(0), root.shape) if self.parameters.is_shared(key) else root

    @cached_property
    def up(self) -> np.ndarray:
        """(F, 3) the floor's normal."""
        floor = self.value("floor")
        if floor is None:
            return UP[None].repeat(len(self.x), 0)
        return rotations.normalised(floor * _LEVEL + UP)

    @cached_property
    def _on_floor(self) -> np.ndarray:
        floor = self.value("floor")
        return 0 * self.up if floor is None else self._pivot("floor") * _LEVEL + floor[:, 2:] * UP

    def heights(self, points: np.ndarray) -> np.ndarray:
        """(F, N) of points (F, N, 3) over the floor."""
        if "floor" not in self.parameters.columns:
            return points[..., 2]
        return rotations.dot(points - self._on_floor[:, None], self.up[:, None])

    def add_tilt(self, jacobian: np.ndarray, vectors: np.ndarray) -> np.ndarray:
        """The Jacobian of rows that hold `up` · vectors (F, R, 3), with the part of the floor's tilt filled in."""
        if columns := self.parameters.columns.get("floor"):
            up = self.up[:, None]
            level = vectors - up * rotations.dot(vectors, up)[..., None]
            jacobian[..., columns.start : columns.stop - 1] += level[..., :2] * up[..., 2:]
        return jacobian

    def height_jacobian(self, numbers: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """(F, R, D) the derivative of the weighted (F, R) heights of points (F, R)."""
        result = self.jacobian(numbers, weights[..., None] * self.up[:, None])
        if columns := self.parameters.columns.get("floor"):
            points = self._offsets_of(numbers) + self.motion.root[:, None]
            self.add_tilt(result, weights[..., None] * (points - self._on_floor[:, None]))
            result[..., columns.stop - 1] = -weights * self.up[:, 2:]
        return result

    @cached_property
    def cameras(self) -> tuple[Camera, ...]:
        return tuple(self._camera(view, camera) for view, camera in enumerate(self.start.cameras))

    def _camera(self, view: int, camera: Camera) -> Camera:
        if (turn := self.value(key := ("camera_turn", view))) is not None:
            rotation = rotations.to_matrix(rotations.from_gibbs(turn.astype(float) / 2)) @ camera.rotation
            held = rotations.apply(camera.rotation - rotation, self._pivot(key))
            camera = replace(camera, rotation=rotation, translation=camera.translation + held)
        if (shift := self.value(("camera_shift", view))) is not None:
            camera = replace(camera, translation=camera.translation + shift)
        if (zoom := self.value(("camera_zoom", view))) is not None:
            backed = camera.translation + np.expm1(zoom) * self._zoom_depth(view) * _EYE[2]
            camera = replace(camera, focal=camera.focal * np.exp(zoom[:, 0]), translation=backed)
        return camera

    def _zoom_depth(self, view: int) -> np.ndarray:
        """(F, 1) the depth at which a zoom changes no size."""
        return self.start.cameras[view].view(self._pivot(("camera_zoom", view))[:, None])[..., 2]

    def add_camera_turn(self, jacobian: np.ndarray, view: int, torques: np.ndarray) -> np.ndarray:
        """The Jacobian of rows that change by torque (F, R, 3) · the turn of all that a camera sees, filled in."""
        if (turn := self.value(key := ("camera_turn", view))) is not None:
            axes = rotations.gibbs_axes(turn[:, None] / 2, _EYE)
            jacobian[..., self.parameters.columns[key]] = torques @ axes.swapaxes(1, 2)
        return jacobian

    def view_jacobian(self, view: int, numbers: np.ndarray, directions: np.ndarray) -> np.ndarray:
        """As `jacobian`, for points (R,) and directions in a camera's space."""
        camera, columns = self.cameras[view], self.parameters.columns
        result = self.jacobian(numbers, directions @ camera.rotation.astype(directions.dtype))
        if (key := ("camera_turn", view)) in columns:
            levers = (self.points(numbers) - self._pivot(key)[:, None]) @ camera.rotation.swapaxes(1, 2)
            self.add_camera_turn(result, view, rotations.cross(levers, directions))
        if (key := ("camera_shift", view)) in columns:
            result[..., columns[key]] = directions
        if (zoom := self.value(key := ("camera_zoom", view))) is not None:
            result[..., columns[key].start] = directions[..., 2] * np.exp(zoom) * self._zoom_depth(view)
        return result

    def scene(self) -> Scene:
        changes = [self.value(("camera_clock", view)) for view in range(len(self.cameras))]
        found = [change for change in changes if change is not None]
        clocks = np.stack(found, 1) if found else None
        if self.value("floor") is None:
            return Scene(self.motion, self.cameras, clocks)
        rotation = rotations.swing(self.up, UP)
        shift = self._pivot("floor") * _LEVEL - rotations.apply(rotation, self._on_floor)
        cameras = tuple(in_other_world(camera, rotation, shift) for camera in self.cameras)
        return Scene(self.motion.moved(rotation, shift), cameras, clocks)
