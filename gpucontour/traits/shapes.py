"""A closed outline as evenly spaced points and as elliptic Fourier coefficients (Kuhl and Giardina, 1982).

Outlines are complex points ``x + 1j * y`` of a picture, with y pointing down. The last point joins the first.
"""

import numpy as np

from gpucontour.specimens.shapes import swept
from gpucontour.traits.curves import distances_along

POINTS = 200
HARMONICS = 20


def evenly_spaced(outline: np.ndarray, count: int = POINTS) -> np.ndarray:
    """Points at equal distances along a closed outline, from its first point and anticlockwise as seen.

    Parameters
    ----------
    outline : (N,) complex array
        In either direction.
    count : int
        How many points. The first is not repeated at the end.

    Returns
    -------
    (count,) complex array
        In the outline's own coordinates.

    Examples
    --------
    >>> evenly_spaced(np.array([0, 2, 2 + 2j, 2j]), 8)[:4].tolist()
    [0j, 1j, 2j, (1+2j)]
    """
    closed = _closed_anticlockwise(outline)
    along = distances_along(closed)
    return np.interp(np.linspace(0, along[-1], count, endpoint=False), along, closed)


def fourier_names(harmonics: int = HARMONICS) -> tuple[str, ...]:
    """A1 to An, then the Bs, Cs and Ds: Momocs's columns, and the order of `fourier_coefficients`."""
    return tuple(f"{letter}{harmonic}" for letter in "ABCD" for harmonic in range(1, harmonics + 1))


def fourier_coefficients(outline: np.ndarray, harmonics: int = HARMONICS) -> np.ndarray:
    """Elliptic Fourier coefficients that depend on neither the outline's place, size, turn nor direction.

    As in Momocs and pyefd, y points up, and the first harmonic's ellipse is made level, with A1 = 1 and B1 = C1 = 0.
    That leaves two ends of its long axis to start from, which the first point settles: the end beside it, or the next
    one anticlockwise if it lies on the ellipse's flank, as the base of a leaf that is wider than long does.

    Parameters
    ----------
    outline : (N,) complex array
        From a landmark such as the blade's base, in either direction. The points need not be evenly spaced.
    harmonics : int
        How many, from the first.

    Returns
    -------
    (4 * harmonics,) array
        In the order of `fourier_names`.

    Examples
    --------
    >>> circle = 40 * np.exp(2j * np.pi * np.arange(90) / 90)
    >>> np.abs(fourier_coefficients(circle, 1)).round(3).tolist()
    [1.0, 0.0, 0.0, 1.0]
    """
    steps = np.diff(_closed_anticlockwise(outline).conjugate())
    steps = steps[steps != 0]
    lengths, orders = np.abs(steps), np.arange(1, harmonics + 1)

    # A polygon's second derivative is its change of heading at each corner, so its series is a sum over the corners.
    headings = steps / lengths
    turns = headings - np.roll(headings, 1)
    phases = 2 * np.pi * (lengths.cumsum() - lengths) / lengths.sum()
    waves = np.exp(1j * np.outer(phases, orders))
    # The rows are A + iB, of x, and C + iD, of y. A common factor is left out, since the size is divided out below.
    series = -(np.stack([turns.real, turns.imag]) @ waves) / orders**2

    # Like leaves have their base at an end of the long axis or midway between its ends. The cut lies between the two,
    # where few do; Momocs and pyefd cut at the middle, and so turn half of all wide leaves upside down.
    to_long_axis = np.angle((series[:, 0] ** 2).sum()) / 2
    to_long_axis = (to_long_axis + np.pi / 4) % np.pi - np.pi / 4
    series *= np.exp(-1j * orders * to_long_axis)

    of_x, of_y = series
    long_axis = complex(of_x[0].real, of_y[0].real)
    cosines, sines = (of_x.real + 1j * of_y.real) / long_axis, (of_x.imag + 1j * of_y.imag) / long_axis
    return np.concatenate([cosines.real, sines.real, cosines.imag, sines.imag])


def _closed_anticlockwise(outline: np.ndarray) -> np.ndarray:
    outline = np.asarray(outline, complex)
    if outline.ndim != 1 or len(outline) < 3 or not np.isfinite(outline).all() or (outline == outline[0]).all():
        raise ValueError("an outline must be a row of 3 or more finite complex points that are not all the same")
    closed = np.append(outline, outline[0])
    # With y pointing down, a positive area is swept clockwise.
    return closed[::-1] if swept(outline).sum() > 0 else closed
