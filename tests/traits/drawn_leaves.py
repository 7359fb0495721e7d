"""Synthetic leaves whose traits are known. The base is at 0, the apex at LENGTH, and the stalk runs to the left."""

import numpy as np
from PIL import Image, ImageDraw

from gpucontour.backends.switch import get_backend
from gpucontour.data.pictures import Picture
from gpucontour.specimens.outlines import numbered_leaves, survey_to_measure
from gpucontour.traits.measure import leaf_traits

LENGTH, STALK, TOOTH = 300, 90, 5
ALONG = np.linspace(0, 1, 1201)


def both_sides(side):
    return np.concatenate([side, side[::-1].conj()])


def simple(width=150, teeth=0, length=LENGTH):
    """Ovate, with so many teeth on each side that point to the apex."""
    side = length * ALONG + 0.5j * width * np.sin(np.pi * ALONG**0.8)
    heading = np.gradient(side)
    phase = np.clip((ALONG - 0.12) / 0.78, 0, 1) * teeth % 1
    return both_sides(side + 1j * heading / np.abs(heading) * TOOTH * np.minimum(phase / 0.8, (1 - phase) / 0.2))


def acuminate():
    """Lanceolate, with its apex drawn out."""
    half_width = np.interp(ALONG, (0, 0.03, 0.12, 0.3, 0.5, 0.68, 0.8, 0.87, 1), (0, 17, 34, 42.5, 38, 25, 11, 5, 0))
    return both_sides(LENGTH * ALONG + 1j * half_width)


def pinnately_lobed(pairs):
    """With one more lobe at the apex."""
    sinuses = np.linspace(0.25, 0.8, pairs)[:, None]
    cut = np.exp(-(((ALONG - sinuses) / 0.025) ** 2)).sum(axis=0)
    return both_sides(LENGTH * ALONG + 100j * np.sin(np.pi * ALONG) ** 0.7 * (1 - 0.55 * cut))


def palmately_lobed(lobes):
    """Wider than long."""
    angles = np.linspace(1, -1, 2 * lobes - 1) * min(0.5 * lobes - 0.4, 1.8)
    radii = LENGTH * np.where(np.arange(len(angles)) % 2, 0.5, 1 - 0.12 * np.abs(angles))
    corner = 0.3 * LENGTH * np.exp(1j * (angles[0] + 0.4))
    return np.array([0, corner, *(radii * np.exp(1j * angles)), corner.conjugate()])


def cordate(overlap=0.0):
    """Two halves. If they overlap, the basal lobes close their sinus to a hole."""
    turn = np.linspace(0, np.pi + overlap, 600)
    radius = np.interp(turn, (0, 0.35, 1.5, 2.6, np.pi + 0.01), (LENGTH, 240, 170, 140, 110))
    sinus = radius[-1] * np.exp(1j * turn[-1]) * ALONG[::-20] + 14j * np.sin(np.pi * ALONG[::-20])
    half = (
        np.concatenate([radius * np.exp(1j * turn), sinus])
        if overlap
        else np.append((radius * np.exp(1j * turn))[:500], 0)
    )
    return [half - 0.3j, half.conj() + 0.3j]


def stalk(end=5):
    return np.array([-STALK - 3j, end - 3j, end + 3j, -STALK + 3j])


def pinnate(pairs):
    """With one more leaflet at the apex."""
    leaflet = simple(36, length=95)
    sides = [at + leaflet * np.exp(1.1j * side) for at in np.linspace(0, 180, pairs) for side in (-1, 1)]
    return [stalk(LENGTH - 88), leaflet + LENGTH - 95, *sides]


def bent(polygon, radius):
    """With the real axis laid along a circle."""
    return 1j * radius + (polygon.imag - radius) * 1j * np.exp(1j * polygon.real / radius)


def measured(polygons, degrees=0, zoom=1.0, mirror=False, holes=()):
    """The traits of the polygons' picture, and the function that takes a drawn place into it."""
    turn = zoom * np.exp(1j * np.radians(degrees))
    points = (np.concatenate(polygons).conj() if mirror else np.concatenate(polygons)) * turn
    corner = complex(points.real.min(), points.imag.min()) - 40 * zoom * (1 + 1j)

    def placed(place):
        return (np.conj(place) if mirror else place) * turn - corner

    size = [4 * int(np.ptp(own) + 80 * zoom) for own in (points.real, points.imag)]
    fine = Image.new("L", size)
    for cover, layer in ((255, polygons), (0, holes)):
        for polygon in layer:
            ImageDraw.Draw(fine).polygon([(z.real, z.imag) for z in 4 * placed(polygon)], fill=cover)
    pixels = (245 - np.asarray(fine.reduce(4))[..., None] / 255 * [185, 125, 195]).astype(np.uint8)
    (leaf,) = numbered_leaves(survey_to_measure(get_backend("cpu"), Picture(pixels, pixels.shape[:2])))
    return leaf_traits(leaf.rings, leaf.holes), placed
