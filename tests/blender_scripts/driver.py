"""A simulated user for a real Blender window. A session is a generator that yields to let Blender work."""

import os
import sys
import traceback
from importlib import import_module

import bpy
import numpy as np
from bpy_extras.view3d_utils import location_3d_to_region_2d
from mathutils import Euler


def module(name):
    """One of the add-on's modules, whatever its package is called here."""
    return import_module(f"{bpy.types.POSE_LIFT_PT_main.__module__.rsplit('.', 3)[0]}.{name}")


def window():
    return bpy.context.window_manager.windows[0]


def area():
    return next(area for area in window().screen.areas if area.type == "VIEW_3D")


def region(kind="WINDOW"):
    return next(region for region in area().regions if region.type == kind)


def viewport():
    return bpy.context.temp_override(window=window(), area=area(), region=region())


def reference():
    return module("pose_lift_addon.properties").active_reference(bpy.context)


def press(name, **properties):
    """Run an operator as its button does, undo step included."""
    group, _, name = name.rpartition(".")
    with viewport():
        result = getattr(getattr(bpy.ops, group or "pose_lift"), name)("INVOKE_DEFAULT", True, **properties)
    yield
    yield
    return result


def to_view():
    with viewport():
        return module("pose_lift_addon.reference.pictures").to_view(bpy.context, reference())


def on_screen(pixel):
    """A pixel of the picture, in the window."""
    return module("core.posing.picture").mapped(to_view(), pixel) + np.array([region().x, region().y])


def handles():
    """By kind and name."""
    pointing = module("pose_lift_addon.viewport.pointing")
    with viewport():
        given = bpy.context, reference()
        found = [*pointing.on_character(*given), *pointing.on_offer(*given), *pointing.on_cards(*given)]
        if (matrix := to_view()) is not None:
            found += module("pose_lift_addon.viewport.gestures").handles_of(*given, matrix)
    return {each.key: each for each in found}


def handle(kind, name):
    return handles()[kind, name].at + np.array([region().x, region().y])


def in_window(point):
    """A point of the scene."""
    pixel = location_3d_to_region_2d(region(), area().spaces.active.region_3d, tuple(point))
    return np.array(pixel) + np.array([region().x, region().y])


def open_timeline():
    """Drag its upper edge, for room under the ruler."""
    edge = np.array([area().x + 300, area().y - 1])
    yield from move(edge + np.array([0, 20]))
    yield from drag(edge, edge + np.array([0, 60]))


def timeline_point(frame, height=None):
    """In the window: on the timeline's ruler, or this many pixels over its foot."""
    timeline = next(area for area in window().screen.areas if area.type == "DOPESHEET_EDITOR")
    main = next(region for region in timeline.regions if region.type == "WINDOW")
    x = main.view2d.view_to_region(frame, 0, clip=False)[0]
    return np.array([main.x + x, main.y + (height or main.height - 10)])


def look(azimuth, at=(0, 0, 0.9), elevation=0, distance=3.6, perspective="ORTHO"):
    """In degrees: 0 is from the front, and 90 from +X."""
    view = area().spaces.active.region_3d
    view.view_rotation = Euler(np.radians([90 - elevation, 0, azimuth])).to_quaternion()
    view.view_perspective, view.view_location, view.view_distance = perspective, at, distance
    yield
    yield


_mouse = {"x": 0, "y": 0}


def send(kind, value, **modifiers):
    window().event_simulate(kind, value, **_mouse, **modifiers)
    yield  # Blender handles the event,
    yield  # and then draws


def move(point, **modifiers):
    _mouse.update(x=round(point[0]), y=round(point[1]))
    yield from send("MOUSEMOVE", "NOTHING", **modifiers)


def key(kind, **modifiers):
    window().event_simulate(kind, "PRESS", **_mouse, **modifiers)
    yield from send(kind, "RELEASE", **modifiers)


def click(point, button="LEFTMOUSE"):
    yield from move(point)
    yield from key(button)


def grab(start, end, **modifiers):
    """Press and move, without letting go."""
    yield from move(start)
    yield from send("LEFTMOUSE", "PRESS")
    for point in np.linspace(start, end, 3)[1:]:
        yield from move(point, **modifiers)


def drag(start, end, **modifiers):
    yield from grab(start, end, **modifiers)
    yield from send("LEFTMOUSE", "RELEASE", **modifiers)


def drop(joint, part):
    """Drag a hand or foot to the dot of another part."""
    start = handle("joint", joint)
    yield from grab(start, start + 12)
    (target,) = (each for each in module("pose_lift_addon.operators.dragging").gesture.targets if each.name == part)
    yield from move(target.at + np.array([region().x, region().y]))
    yield from send("LEFTMOUSE", "RELEASE")


def modal_operators():
    return [operator.bl_idname for operator in window().modal_operators]


def open_sidebar():
    area().spaces.active.show_region_ui = True
    for _ in range(3):
        yield
    region("UI").active_panel_category = "Pose Lift"
    yield


def begin():
    """An empty scene, with the sidebar open."""
    for leftover in list(bpy.data.objects):
        bpy.data.objects.remove(leftover)
    yield from move((region().x + 200, region().y + 200))
    yield from key("ESC")  # closes the splash screen
    yield from open_sidebar()


def joints():
    bpy.context.view_layer.update()
    rig = bpy.data.objects["Mannequin"]
    return {bone.name: np.array(rig.matrix_world @ bone.head) for bone in rig.pose.bones}


def gap(one, other):
    return max(np.linalg.norm(one[name] - other[name]) for name in one)


def run(session):
    """Play the session, then quit: with status 0 only if it ran to its end."""

    def step():
        try:
            return next(session) or 0.01
        except StopIteration:
            status = 0
        except BaseException:
            traceback.print_exc()
            status = 1
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(status)

    bpy.context.preferences.view.show_splash = False
    bpy.context.preferences.view.smooth_view = 0
    bpy.context.preferences.system.viewport_aa = "OFF"  # a virtual screen draws in software
    bpy.app.timers.register(step, first_interval=0.3, persistent=True)
