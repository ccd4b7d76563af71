"""What the operators share: errors become reports, and long work shows progress and stops on Esc."""

from __future__ import annotations

import time
from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from typing import TYPE_CHECKING, Any

import bpy

from ...core.errors import InputError, capitalised, worded

Steps = Generator[tuple[float | None, str], None, Any]
"""Work in pieces. Each yields the share done, if known, and what is being done."""

_SLICE_SECONDS, _REDRAW_SECONDS = 0.015, 0.2
_BUTTONS = {"fps": "Frame Rate", "stills": "Rows: Stills", "sides": "Sides as in Picture"}
"""The settings whose label in the panel is not their name."""
_CHOICES = {"y-down": "Y Down", "y-up": "Y Up", "yx": "Y Before X"}

running: list[Job] = []
"""The job that has the window, if any."""


def redraw(context: bpy.types.Context) -> None:
    for window in context.window_manager.windows:
        for area in window.screen.areas:
            if area.type == "VIEW_3D":
                area.tag_redraw()
    if context.workspace and not bpy.app.background:
        context.workspace.status_text_set(None)  # the only way to redraw the status bar


def as_button(name: str, value: str) -> str:
    return _BUTTONS.get(name) or f"{name.replace('_', ' ').title()} {_CHOICES.get(value, value)}".strip()


class Action:
    """An operator that is one undo step. `run` does the work, and `obstacle` says why the button is off."""

    bl_options = {"REGISTER", "UNDO"}
    if TYPE_CHECKING:  # Blender would evaluate these for every operator, which slows enabling
        report: Callable[[set[str], str], None]
        poll_message_set: Callable[[str], None]

    @classmethod
    def obstacle(cls, context: bpy.types.Context) -> str | None:
        return None

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        if reason := cls.obstacle(context):
            cls.poll_message_set(reason)
        return not reason

    def run(self, context: bpy.types.Context) -> None:
        raise NotImplementedError

    def execute(self, context: bpy.types.Context) -> set[str]:
        def work() -> set[str]:
            self.run(context)
            return {"FINISHED"}

        return self.reported(work)

    def tell(self, notes: Sequence[str], warnings: Sequence[str] = ()) -> None:
        lines = [worded(note, as_button) for note in (*warnings, *notes)]
        if text := ". ".join(map(capitalised, lines)):
            self.report({"WARNING" if warnings else "INFO"}, text)

    def reported(self, work: Callable[[], set[str]]) -> set[str]:
        try:
            return work()
        except (InputError, OSError) as error:
            self.report({"ERROR"}, worded(str(error), as_button))
            return {"CANCELLED"}


class Job(Action):
    """An operator whose `steps` may take long. They must change nothing in the file until after their last yield.

    From a button it runs in slices; from a script, all at once.
    """

    bl_options = {"UNDO"}
    is_modal, _next_redraw = False, 0.0

    def steps(self, context: bpy.types.Context) -> Steps:
        raise NotImplementedError

    def apart(
        self,
        text: str,
        function: Callable[..., Any],
        *args: Any,
        progress: bool = False,
        keep_warm: bool = False,
        **kwargs: Any,
    ) -> Steps:
        """The result of a function that needs no bpy: from a child process, if there is a window to keep alive."""
        if not self.is_modal:
            return function(*args, **kwargs)
        from ...core.child import Call, watch

        with closing(watch(Call(function, args, kwargs, progress), keep_warm)) as steps:
            while True:
                try:
                    done, total = next(steps)
                except StopIteration as stop:
                    return stop.value
                yield done / total if done and total else None, text

    def run(self, context: bpy.types.Context) -> None:
        for _ in self.steps(context):
            pass

    def invoke(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        return self.start(context)

    def start(self, context: bpy.types.Context) -> set[str]:
        if bpy.app.background or running:
            return self.execute(context)
        self.is_modal = True
        self.status: tuple[float | None, str] = (None, "")
        self._steps = self.steps(bpy.context)
        self._timer = context.window_manager.event_timer_add(0.01, window=context.window)
        running.append(self)
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: bpy.types.Context, event: bpy.types.Event) -> set[str]:
        result = {"CANCELLED"}
        try:
            if event.type != "ESC":
                # Other events wait, so that nothing the job refers to can be deleted or undone under it.
                result = self.reported(self._advance) if event.type == "TIMER" else {"RUNNING_MODAL"}
        finally:
            if result != {"RUNNING_MODAL"}:
                self.cancel(context)
            if not self.is_modal or time.perf_counter() > self._next_redraw:
                self._next_redraw = time.perf_counter() + _REDRAW_SECONDS
                redraw(context)
        return result

    def _advance(self) -> set[str]:
        deadline = time.perf_counter() + _SLICE_SECONDS
        for self.status in self._steps:  # noqa: B020
            if time.perf_counter() > deadline:
                return {"RUNNING_MODAL"}
        return {"FINISHED"}

    def cancel(self, context: bpy.types.Context) -> None:
        if self.is_modal:
            self.is_modal = False
            running.clear()
            self._steps.close()
            context.window_manager.event_timer_remove(self._timer)


def draw_progress(layout: bpy.types.UILayout) -> None:
    for job in running:
        share, text = job.status
        bar = layout.row()
        bar.ui_units_x = 11
        if share is None:
            bar.progress(factor=time.perf_counter() % 1, type="RING", text=f"{text}…")
        else:
            bar.progress(factor=share, text=f"{text}: {share:.0%}")
        layout.label(text="Esc cancels")


def unregister() -> None:
    from ...core.child import close_warm_child

    for job in list(running):
        job.cancel(bpy.context)
    close_warm_child()
