"""A change to a pose that has several views. The reference in use is the solver's first view."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import bpy

from ...core.body.hand_skeleton import OF_HANDS
from ...core.body.landmarks import MIN_LANDMARKS
from ...core.body.solution import Solution
from ...core.body.views import relative_to, through
from ...core.errors import capitalised
from ...core.posing import drag_targets, record
from ...core.posing.drag_targets import moved_markers
from ...core.posing.further_views import FurtherView, Viewed, ViewsRequest
from ...core.posing.request import Request
from ...core.views.view import MismatchError
from ..properties import Reference
from ..targets import in_scene
from . import cameras, markers, requests, views
from .posing import Change


def usable_views(reference: Reference) -> list[Reference]:
    return [other for other in reference.other_views if len(markers.placed(other)) >= MIN_LANDMARKS]


class ViewsChange(Change):
    def __init__(self, context: bpy.types.Context, reference: Reference, rig: bpy.types.Object | None = None) -> None:
        super().__init__(context, reference, rig)
        self.others, main = usable_views(reference), reference.all_views[0]
        self.main = self.others.index(main) + 1 if main in self.others else 0
        self.further = tuple(
            FurtherView(other.name, replace(markers.read(other), focal=requests.focal(other)), tuple(other.crop))
            for other in self.others
        )
        self.edits, self.owes_hands = reference.edits, False
        """Whether a drag has carried the hands along as they were, which is quicker than solving them."""
        if self.start:
            stored = [record.from_text(other.record) for other in self.others]
            found = tuple(relative_to(each.solution.camera, self.start.camera) if each else None for each in stored)
            self.start = self.solution = Viewed(**vars(self.start), others=found)

    def _seen_by_others(self, solution: Solution) -> list[Solution | None]:
        found = solution.others if isinstance(solution, Viewed) else (None,) * len(self.others)
        return [Solution(solution.motion, through(camera, solution.camera)) if camera else None for camera in found]

    def request(self, alternatives: int = 0) -> Request:
        plain = super().request(alternatives)
        return ViewsRequest(**vars(plain), name=self.reference.name, further=self.further, main=self.main)

    def _unless_refused(self, step: Callable[[], None]) -> None:
        """A further view of another pose leaves the rig as it is, and has no say until it is mended."""
        try:
            step()
        except MismatchError as error:
            self.start = self.solution = None
            self.reference.record, self.reference.problem = "", str(error)

    def solve(self) -> None:
        self._unless_refused(super().solve)

    def revise(self) -> None:
        self._unless_refused(super().revise)

    def _followed(self, request: Request, start: Solution, last_aims: drag_targets.Aims) -> Solution:
        assert isinstance(request, ViewsRequest)
        if not last_aims:
            return super()._followed(request, start, last_aims)
        request = request.aimed(start, last_aims)
        moves_body = not moved_markers(request.landmarks, last_aims) <= OF_HANDS or self.reference.edits != self.edits
        self.owes_hands = self.is_dragged and moves_body and start.motion.hands is not None
        if not self.owes_hands:
            return super()._followed(request, start, last_aims)
        body = super()._followed(replace(request, hints=replace(request.hints, fingers=False)), start, last_aims)
        return replace(body, motion=replace(body.motion, hands=start.motion.hands))

    def show(self, solution: Solution | None = None) -> None:
        super().show(solution)
        if self.solution is None or self.reference.mirrored:
            return
        for other, seen in zip(self.others, self._seen_by_others(self.staged), strict=True):
            if seen and in_scene(self.scene, other.camera):
                cameras.place(self.scene, other, seen.camera, self.to_scene)

    def _turn(self, solution: Solution, reference: Reference | None = None) -> float:
        """The character faces as the main view says, whichever is in use."""
        if self.main and (seen := self._seen_by_others(solution)[self.main - 1]):
            return super()._turn(seen, self.others[self.main - 1])
        return super()._turn(solution)

    def finish(self) -> None:
        if self.owes_hands:
            self.is_dragged = False
            self.follow()
        super().finish()
        reference, solution = self.reference, self.solution
        if solution is None or not (stored := record.from_text(reference.record)):
            return
        notes = map(capitalised, solution.notes if isinstance(solution, Viewed) else ())
        reference.problem = ". ".join(filter(None, (*notes, reference.problem)))
        found = self._seen_by_others(solution)
        for other in reference.other_views:
            other.record, other.problem, other.alternative = "", reference.problem, (0, 0)
            if seen := other in self.others and found[self.others.index(other)]:
                aims = drag_targets.aims_of(seen, markers.read(other))
                other.record = replace(stored, solution=seen, aims=aims, offsets={}).to_text()
            views.copy_shared(reference, other)
