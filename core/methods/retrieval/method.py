"""Yasin and Krüger 2021: retrieve similar poses, fit a camera to them, and reconstruct within their span."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ...body.frames import chunks
from ...body.landmarks import Landmarks
from ...body.solution import Hints, Solution
from ...body.vocabulary import JOINT_NAMES
from ...fit.least_squares import minimise
from ...library.features import HIPS, on_names
from ...library.normalisation import within_flexion
from ...library.poses import Library
from ...library.prior import Prior
from ...library.search import Neighbours, nearest_poses
from ..weak_perspective import WeakFit
from .camera import fit_camera
from .energy import Energy, Evidence
from .settings import SHIPPED, RetrievalSettings


def solve(landmarks: Landmarks, hints: Hints, prior: Prior) -> Solution:
    return lift(landmarks, prior.poses(), SHIPPED)


def lift(landmarks: Landmarks, library: Library, settings: RetrievalSettings) -> Solution:
    """The method with any settings."""
    parts = []
    for rows in chunks(len(landmarks), 1024):
        part = landmarks[rows]
        found = nearest_poses(part, library, settings.neighbours, settings.features, settings.views, settings.tree)
        parts.append(reconstruct(part, library, found, settings))
    return WeakFit.concatenate(parts).solution(landmarks)


def reconstruct(landmarks: Landmarks, library: Library, neighbours: Neighbours, settings: RetrievalSettings) -> WeakFit:
    """The poses and cameras, given each row's neighbours."""
    parts = []
    for rows in chunks(len(landmarks), 32):
        evidence, scale = gather_evidence(landmarks[rows], library, neighbours[rows], settings)
        energy = Energy(evidence, settings)
        x = minimise(energy.blocks, energy.start, settings.iterations)[0]
        rotation, zoom = energy.camera(x)
        pose = energy.pose(x)
        pose = replace(pose, wxyz=within_flexion(pose.wxyz))
        parts.append(WeakFit(pose.moved(rotation), scale * zoom, rotation[..., 2]))
    return WeakFit.concatenate(parts)


def gather_evidence(
    landmarks: Landmarks, library: Library, neighbours: Neighbours, settings: RetrievalSettings
) -> tuple[Evidence, np.ndarray]:
    """The neighbours with the camera fitted to them, and its pixels per metre (F,)."""
    used = on_names(landmarks, JOINT_NAMES, settings.features)
    given = landmarks.named(used.names)
    hips = np.isin(used.names, HIPS) & (given.weights > 0)
    origin = np.where(hips.sum(1, keepdims=True) == len(HIPS), hips, used.weights)
    origin = origin / origin.sum(1, keepdims=True)
    centring = used.weights[..., None] * (np.eye(len(used.names)) - origin[:, None])
    points = centring @ given.points
    shapes = library.points(used.names, neighbours.poses)
    rotation, scale = fit_camera(neighbours, centring[:, None].astype(shapes.dtype) @ shapes, points, settings)
    wxyz, metres = library.wxyz[neighbours.poses], points / scale[:, None, None]
    return Evidence(used.names, wxyz, shapes, library.lengths, centring, metres, rotation), scale
