"""What hangs on the free end of a stalk, such as stipules or a piece of twig, and hides that it is one."""

import numpy as np

from gpucontour.specimens.shapes import swept
from gpucontour.traits.curves import evenly, squared_distances, starting_at

STATIONS = 256
# A stalk is narrower than this share of the leaf's span, and what hangs on it has between these shares of the area.
NARROW = 0.035
SMALLEST, LARGEST = 0.01, 0.35


def without_stipules(ring: np.ndarray, span: float) -> tuple[np.ndarray, complex] | None:
    """The ring less the small part beyond an isthmus, and the place of the cut; None if there is no such part."""
    stride = len(ring) // STATIONS + 1
    points = ring[::stride] - ring.mean()
    first, last = np.nonzero(squared_distances(points, points) < (NARROW * span) ** 2)
    swept_before = np.concatenate([[0], swept(points).cumsum()])
    area, arc = swept_before[-1], (last - first) % len(points)
    cut_off = swept_before[last] - swept_before[first] + area * (last < first)
    share = (cut_off + (points[last].conj() * points[first]).imag / 2) / area
    across = (share > SMALLEST) & (share < LARGEST)
    if not across.any():
        return None
    first, arc, share = first[across], arc[across], share[across]
    # The cut that takes most is at the blade; of those beyond it, the one that takes least is at the stipules.
    outer = arc.argmax()
    beyond = np.flatnonzero((first - first[outer]) % len(points) + arc <= arc[outer])
    takes_most_of_it = 2 * share[beyond] > share[outer]
    inner = beyond[np.where(takes_most_of_it, arc[beyond], len(points)).argmin()]
    start, end = first[inner] * stride, (first[inner] + arc[inner]) % len(points) * stride
    rest = starting_at(ring, end)[: (start - end) % len(ring) + 1]
    return evenly(rest, 1), (rest[0] + rest[-1]) / 2
