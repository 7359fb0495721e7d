"""Curves and drawn shapes whose measures are known. Points are complex, x + 1j * y, with y pointing down."""

import cv2
import numpy as np

from gpucontour.backends.protocol import Contours
from gpucontour.backends.switch import get_backend
from gpucontour.data.pictures import read_picture
from gpucontour.encode.vectors import describe_specimens
from gpucontour.parameters import PARAMETERS
from gpucontour.settings import settings_for
from gpucontour.specimens.canvas import specimens_of
from gpucontour.specimens.finder import find_specimens

GREEN, WHITE = (60, 120, 50), (245, 245, 245)


def ellipse(length, width, points=720):
    """Clockwise on screen, so that its inside is on the right."""
    angle = np.linspace(0, 2 * np.pi, points, endpoint=False)
    return length / 2 * np.cos(angle) + 1j * width / 2 * np.sin(angle)


def rectangle(length, width):
    return np.array([-1, 1, 1, -1]) * length / 2 + 1j * np.array([-1, -1, 1, 1]) * width / 2


def blade(length, width, teeth=0, tooth_height=0.0):
    """Round at its left end and narrow at its right."""
    ring = ellipse(length, width, 1440)
    ring = ring.real + 1j * ring.imag * (1 - 0.9 * ring.real / length)
    steps = np.roll(ring, -1) - np.roll(ring, 1)
    along = np.cumsum(np.abs(steps)) / np.abs(steps).sum()
    return ring - 1j * steps / np.abs(steps) * tooth_height * np.sin(2 * np.pi * teeth * along)


def turned(points, degrees):
    """Anticlockwise on screen."""
    return points * np.exp(-1j * np.radians(degrees))


def painted(shape, *layers, ground=WHITE):
    """An RGB picture of (polygon, colour) layers. Places count from the picture's corner; edges are anti-aliased."""
    picture = np.full((*shape, 3), ground, np.float32)
    for polygon, colour in layers:
        fine = np.zeros((4 * shape[0], 4 * shape[1]), np.uint8)
        corners = np.column_stack([polygon.real, polygon.imag]) * 4 - 0.5
        cv2.fillPoly(fine, [np.rint(corners * 16).astype(np.int32)], 255, shift=4)
        cover = cv2.resize(fine, shape[::-1], interpolation=cv2.INTER_AREA)[..., None] / np.float32(255)
        picture += cover * (np.array(colour, np.float32) - picture)
    return np.rint(picture).astype(np.uint8)


def on_sheet(polygon, side=360, colour=GREEN, ground=WHITE):
    return painted((side, side), (polygon + side * (0.5 + 0.5j), colour), ground=ground)


def traced(*curves, closed=False):
    """Polylines as contours of one picture, with points a pixel apart."""
    parts = []
    for curve in curves:
        curve = np.append(curve, curve[0]) if closed else np.asarray(curve, complex)
        along = np.append(0, np.cumsum(np.abs(np.diff(curve))))
        steps = np.linspace(0, along[-1], round(along[-1]) + 1)
        parts.append(np.interp(steps[:-1] if closed else steps, along, curve))
    counts = [len(part) for part in parts]
    return Contours(
        position=np.concatenate(parts).astype(np.complex64),
        contrast=np.full(sum(counts), 100, np.float32),
        contour=np.repeat(np.arange(len(parts), dtype=np.int32), counts),
        offsets=np.cumsum([0, *counts]).astype(np.int32),
        closed=np.full(len(parts), closed),
        tile=np.zeros(len(parts), np.int32),
    )


def described(pictures, preset="default", **changes):
    """Every parameter of every table."""
    settings = settings_for(preset, changes)
    wanted = {table: names for table, names in PARAMETERS.items() if table != "coarse_edges" or settings.levels > 1}
    return described_on(get_backend("cpu"), pictures, settings, wanted)


def described_on(backend, pictures, settings, wanted):
    """The largest leaf of each of a few pictures."""
    survey = find_specimens(backend, [read_picture(picture) for picture in pictures])
    (found,) = describe_specimens(survey, specimens_of(survey, each_leaf=False), settings, wanted)
    return found


def mean_of(table, name):
    """Each picture's weighted mean."""
    return (table.values[name] * table.weight).sum(axis=1) / table.weight.sum(axis=1)
