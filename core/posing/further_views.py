"""A request with further pictures of the same pose, and where each says that a joint must lie in another."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from ..body import rotations
from ..body.camera import Camera
from ..body.landmarks import Landmarks
from ..body.solution import Hints, Solution
from ..body.views import position, through
from ..views.matching import solve_views
from ..views.view import MismatchError, Sighted
from .drag_targets import Aims, aimed, aims_of
from .request import Request, cropped, with_corner

_LETTING_GO = 0.05
"""As a share of the figure's spread: a marker that is dragged this far has the other views' markers pull in full."""
_SIGHT_REACH = 0.7
"""In metres before and behind the solved joint."""


@dataclass(frozen=True)
class FurtherView:
    name: str
    landmarks: Landmarks
    """In the pixels of its whole picture, with its focal length if that is known."""
    crop: tuple[float, float, float, float]


@dataclass(frozen=True)
class Viewed(Solution):
    """A solution that knows its further views."""

    others: tuple[Camera | None, ...] = ()
    """Each one's camera, from the space of the first; None for one that has had no say."""
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class ViewsRequest(Request):
    name: str = ""
    further: tuple[FurtherView, ...] = ()
    main: int = 0
    """Which view the others must agree with: 0 for the request's own, or one of `further`, counted from 1."""
    last: tuple[Camera | None, ...] = ()
    """The further cameras that go with the hints' start."""

    def aimed(self, start: Solution, aims: Aims) -> ViewsRequest:
        """For a drag. The further views aim at the start as well, but for the joints that are being moved."""
        own, further = self.landmarks, list(self.further)
        was = np.array([aims.get(name, (1e9, 0))[:2] for name in own.names])
        share = rotations.norm(own.points[0] - was) * (own.weights[0] > 0) / (_LETTING_GO * own.centre_and_spread()[1])
        shares = dict(zip(own.names, share.clip(max=1), strict=True))
        for number, camera in enumerate(start.others if isinstance(start, Viewed) else ()):
            if camera:
                view = further[number].landmarks
                fitted = aims_of(Solution(start.motion, through(camera, start.camera)), view)
                at_pose, pull = aimed(view, fitted, {}).points, np.array([[shares.get(name, 0)] for name in view.names])
                landmarks = replace(view, points=at_pose + pull * (view.points - at_pose))
                further[number] = replace(further[number], landmarks=landmarks)
        return replace(self, further=tuple(further))

    def follow(self, start: Solution) -> Solution:
        request = replace(self, last=start.others if isinstance(start, Viewed) else ())
        found = Request.follow(request, start)
        return replace(found, notes=start.notes) if isinstance(found, Viewed) and isinstance(start, Viewed) else found

    def _finished(self, solution: Solution) -> Solution:
        return replace(
            solution, motion=super()._finished(solution).motion, uncertainty=None, contacts=None, alternatives=()
        )

    def _lift(self, hints: Hints) -> Solution:
        is_warm = hints.start is not None
        used = [number for number in range(len(self.further)) if not is_warm or (self.last and self.last[number])]
        refusals: list[str] = []
        while used:
            try:
                found = self._together(used, hints)
                return replace(found, notes=(*refusals, *found.notes))
            except MismatchError as error:
                odd = used[error.view - 1] + 1 if error.view else 0
                if self.main and odd in (0, self.main):
                    main = self.further[self.main - 1].name
                    raise MismatchError.of(0, f"{self.name} does not show the same pose as {main}") from error
                refused = [odd - 1] if odd else used
                refusals += [f"{self.further[each].name} shows another pose, and is left out" for each in refused]
                used = [number for number in used if number not in refused]
        alone = super()._lift(hints)
        return Viewed(**vars(alone), others=(None,) * len(self.further), notes=tuple(refusals))

    def _together(self, used: list[int], hints: Hints) -> Viewed:
        views = [Sighted(self.name, (cropped(self.landmarks, self.crop),))]
        for number in used:
            view, last = self.further[number], self.last[number] if hints.start else None
            views.append(
                Sighted(view.name, (cropped(view.landmarks, view.crop),), last and with_corner(last, view.crop, -1))
            )
        found = solve_views(views, replace(hints, alternatives=0), self.prior)
        cameras = {
            number: with_corner(view.camera, self.further[number].crop)
            for number, view in zip(used, found.views[1:], strict=True)
            if view.landmarks.weights.any()
        }
        solution = replace(found.solution, camera=with_corner(found.solution.camera, self.crop))
        return Viewed(**vars(solution), others=tuple(map(cameras.get, range(len(self.further)))), notes=found.notes)


def sight_line(pixel: np.ndarray, seen: Solution, camera: Camera, name: str) -> np.ndarray | None:
    """(2, 2) the stretch of another camera's picture on which a landmark lies, if it is at this pixel of a solution's.

    None if some of that is behind the camera.
    """
    own, joint = seen.camera, seen.motion.marks((name,))[0, 0]
    ray = rotations.normalised(np.append(pixel - own.centre[0], own.focal)) @ own.rotation[0]
    ends = position(own) + ((joint - position(own)[0]) @ ray + np.array([[-_SIGHT_REACH], [_SIGHT_REACH]])) * ray
    return camera.project(ends[None])[0] if (camera.view(ends[None])[..., 2] > 0).all() else None
