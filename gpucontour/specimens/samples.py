"""The colours along each ring: on its margin, in its core, and on the ground beside it."""

import math
from dataclasses import dataclass

import numpy as np

from gpucontour.backends.cpu.compiler import compiled_in_any_order
from gpucontour.backends.cpu.lanes import X, Y
from gpucontour.backends.protocol import Plane
from gpucontour.specimens.records import Rows
from gpucontour.specimens.shapes import STATIONS, Shapes
from gpucontour.specimens.things import HOST, SHEET_NORMALS, Views

# How far inside and outside a ring its margin and the ground beside it are sampled, in pixels of the view.
MARGIN, BESIDE, AFAR = 2.0, 1.5, 4.0
# A sample has a view's planes: three departures from the ground, of which the first is that in light, and FIGURE.
DEPARTURES, DARKENING = slice(int(Plane.FIGURE)), int(Plane.LUMA)


@dataclass(frozen=True)
class Samples(Rows):
    """At each station of each ring: (rings, STATIONS, 4) departures in light, red and yellow, and the figure."""

    margin: np.ndarray
    core: np.ndarray
    beside: np.ndarray
    afar: np.ndarray
    on_edge: np.ndarray  # (rings, STATIONS) bool: at the edge of the sheet or of the picture


def sample_things(views: Views, picture: np.ndarray, shapes: Shapes) -> Samples:
    sheet = views.clear_of_frame, SHEET_NORMALS, views.pyramid.side
    places, on_edge = _places_to_sample(shapes.stations, shapes.inward, shapes.thickness, picture, views.pixel, *sheet)
    tile, origin = picture.astype(np.int32).repeat(4 * STATIONS), places.ravel()
    found = HOST.sample(views.pyramid, tile, origin, origin, np.zeros(4, np.complex64), np.arange(4, dtype=np.int32))
    margin, core, beside, afar = found.reshape(4, *places.shape).transpose(2, 1, 3, 0)
    return Samples(margin, core, beside, afar, on_edge)


@compiled_in_any_order
def _places_to_sample(
    stations: np.ndarray,
    inward: np.ndarray,
    thickness: np.ndarray,
    picture: np.ndarray,
    pixels: np.ndarray,
    sheets: np.ndarray,
    directions: np.ndarray,
    side: int,
) -> tuple[np.ndarray, np.ndarray]:
    """(rings, 4, STATIONS) places in the views, in the order of ``Samples``, and its ``on_edge``."""
    places, on_edge = np.empty((len(stations), 4, stations.shape[1]), np.complex64), np.empty(stations.shape, np.bool_)
    for ring, view in enumerate(picture):
        across, down = 1 / pixels[view].real, 1 / pixels[view].imag
        pixel, core, sheet = math.sqrt(pixels[view].real * pixels[view].imag), thickness[ring] / 2, sheets[view]
        # A narrow thing is sampled along its middle.
        depths = min(MARGIN * pixel, core), core, -BESIDE * pixel, -AFAR * pixel
        for at in range(stations.shape[1]):
            x, y = stations[ring, at].real * across + 0.5, stations[ring, at].imag * down + 0.5
            normal = complex(inward[ring, at].real * across, inward[ring, at].imag * down)
            for kind, depth in enumerate(depths):
                places[ring, kind, at] = complex(x + depth * normal.real, y + depth * normal.imag)
            outside = max(abs(x - (side - 1) / 2), abs(y - (side - 1) / 2)) > side / 2 - 2.5
            for toward in range(len(sheet)):
                outside |= x * directions[X, toward] + y * directions[Y, toward] > sheet[toward] - 1.5
            on_edge[ring, at] = outside
    return places, on_edge
