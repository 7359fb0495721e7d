"""All traits of one leaf, from its outline."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from gpucontour.errors import DataError
from gpucontour.specimens.shapes import swept
from gpucontour.traits.axis import Axis, apex_of, axis_of, between_twins, middle_of_end
from gpucontour.traits.blade import Blade, find_blade
from gpucontour.traits.curves import NO_POINTS, centroid_of, directed, length_of, spacing_of, span_of, unit_ring
from gpucontour.traits.form import angle_at, asymmetry, circularity, solidity
from gpucontour.traits.leaflets import is_bitten_through, is_compound, is_fascicle, is_lace, leaflet_middles
from gpucontour.traits.lobes import between_lobes, deep_sinuses, incision, is_lobed, lobe_tips
from gpucontour.traits.parameters import TRAITS
from gpucontour.traits.teeth import Teeth, find_teeth

# In steps of the outline, which are the pixels that it was traced on. A smaller leaf has a tissue area alone.
LEAST_SPAN, LEAST_AREA = 24, 40
# On a blade with a shorter span, fine teeth are lost: only those that are this high are known to be all there are.
SPAN_FOR_TEETH, PLAIN_HEIGHT = 160, 1.5
# Up to this span, one toothed blade in six shows none.
SPAN_FOR_NO_TEETH = 220
# The frame cuts a blade, and does not merely touch it, if it runs along it for this share of the blade's size, and
# that is this share of the stretch within 3 steps of it.
CUT, ABRUPT = 0.15, 0.7

_NO_PLACES = dict.fromkeys(("axis", "stalk", "teeth", "lobes", "leaflets"), NO_POINTS)


@dataclass(frozen=True)
class Traits:
    """One leaf's traits, and where they were measured. Places are complex, in the units of the rings."""

    values: dict[str, float]  # by the names of TRAITS, in its order; NaN is empty
    blade: np.ndarray  # the ring without the stalk, clockwise on screen from the base; its first point is not repeated
    axis: np.ndarray  # from base to apex; where those are empty, it and the blade start at the blunter end
    stalk: np.ndarray  # from the base to its free end
    teeth: np.ndarray  # the tip of each
    lobes: np.ndarray  # likewise
    leaflets: np.ndarray  # the middle of each

    @property
    def has_base(self) -> bool:
        return bool(np.isfinite(self.values["base_x"]))


def leaf_traits(rings: Sequence[np.ndarray], holes: Sequence[np.ndarray] = (), *, cut_by_frame: bool = False) -> Traits:
    """Measure a leaf's blade, stalk, margin and form.

    Parameters
    ----------
    rings, holes : sequences of (N,) complex arrays
        Those of an ``Outline``: closed curves ``x + 1j * y``, the largest first. The distance between their points is
        taken for the resolution.
    cut_by_frame : bool
        Whether the leaf reaches the picture's edge. Its stalk then has no length, and a blade that is cut no traits.

    Returns
    -------
    Traits
        Lengths and areas are in the units of the rings. What cannot be told is NaN, and its places are empty.

    Examples
    --------
    An ellipse has a length and an entire margin, but nothing tells its base from its apex.

    >>> import numpy as np
    >>> from gpucontour.traits.measure import leaf_traits
    >>> turn = np.linspace(0, 2 * np.pi, 1000, endpoint=False)
    >>> values = leaf_traits([200 * np.cos(turn) + 100j * np.sin(turn)]).values
    >>> round(values["blade_length_px"]), values["teeth"], values["base_x"]
    (400, 0.0, nan)
    """
    if not all(np.ndim(ring) == 1 and np.iscomplexobj(ring) for ring in (*rings, *holes)):
        raise DataError("rings and holes must be lists of (N,) complex arrays; make (N, 2) points into x + 1j * y")
    values = dict.fromkeys(TRAITS, np.nan)
    area = _area_of(rings)
    values["tissue_area_px2"] = area - _area_of(holes)
    unmeasured = Traits(values, blade=NO_POINTS, **_NO_PLACES)
    if not len(rings) or len(rings[0]) < LEAST_SPAN:
        return unmeasured
    step = spacing_of(rings[0])
    if not (area > LEAST_AREA * step**2 > 0 and span_of(rings[0]) > LEAST_SPAN * step):
        return unmeasured

    ring = unit_ring(rings, step)
    if swept(ring).sum() < LEAST_AREA or is_fascicle(ring):
        return unmeasured
    blade = find_blade(ring, [directed(hole, -1) / step for hole in holes])
    if swept(blade.margin).sum() < LEAST_AREA or (cut_by_frame and _is_cut(blade.margin)):
        return unmeasured
    measured, places = _measure(blade)
    scale = {"pixels": step, "square pixels": step**2}
    values |= {name: float(value) * scale.get(TRAITS[name].unit, 1) for name, value in measured.items()}
    if cut_by_frame:
        values["petiole_length_px"] = np.nan
    return Traits(values, blade.margin * step, **{name: own * step for name, own in places.items()})


def _measure(blade: Blade) -> tuple[dict[str, float], dict[str, np.ndarray]]:
    """The traits that can be told, and their places, in steps of the margin."""
    margin = blade.margin
    area, centre = swept(margin).sum(), centroid_of(margin)
    size, tip = area**0.5, apex_of(margin, margin[0], area, centre)
    sinuses = deep_sinuses(margin, size, axis_of(margin, tip, may_bend=False).straightened)
    lace = is_lace(len(blade.holes), _area_of(blade.holes) / area, len(sinuses))
    divided = not lace and len(sinuses) > 0 and is_compound(margin, blade.holes if len(sinuses) > 1 else ())
    compound = lace or (divided and not is_bitten_through(margin, sinuses.bottom))
    if compound:
        apex = apex_of(margin, margin[0], area, centre, broad=True)
    else:
        apex = between_twins(margin, margin[0], middle_of_end(margin, tip, area), centre)
    sinuses = sinuses if compound else between_lobes(margin, size, sinuses)
    lobed = not compound and is_lobed(sinuses, apex, size)
    axis = axis_of(margin, apex, may_bend=not (lobed or compound))

    places = _NO_PLACES | {"stalk": blade.stalk}
    values = {
        "blade_area_px2": area - compound * _area_of(blade.holes),
        "solidity": solidity(margin, axis),
        "circularity": circularity(margin, area),
    }
    if len(blade.stalk):
        values["petiole_length_px"] = length_of(blade.stalk)
    if blade.oriented:
        values |= _of_ends(axis, blade.stalk_width)
    # Without a base, any lobe could be the apex.
    if blade.oriented or not (lobed or compound):
        places["axis"], width = axis.points, np.ptp(axis.straightened.imag)
        values |= {"blade_length_px": axis.length, "blade_width_px": width, "asymmetry": asymmetry(margin, axis)}
        if lobed:
            values["sinus_depth"] = np.median(incision(sinuses, axis.straightened))
    if lace:
        return values, places

    lobes = lobe_tips(margin, sinuses) if lobed else np.zeros(0, np.intp)
    places["lobes"] = margin[lobes]
    if compound:
        places["leaflets"] = leaflet_middles(margin, sinuses.bottom)
        if len(places["leaflets"]) < 2:
            return values, places | {"leaflets": NO_POINTS}
    teeth = find_teeth(margin, size, apex, sinuses.bottom, lobes)
    if of_teeth := _of_teeth(margin, teeth):
        places["teeth"] = margin[teeth.tips]
    return values | of_teeth | {"lobes": len(places["lobes"]), "leaflets": len(places["leaflets"])}, places


def _of_ends(axis: Axis, stalk_width: float) -> dict[str, float]:
    base, apex = axis.points[[0, -1]]
    places = {"base_x": base.real, "base_y": base.imag, "apex_x": apex.real, "apex_y": apex.imag}
    return places | {"base_angle": angle_at(0, axis, stalk_width), "apex_angle": angle_at(1, axis)}


def _of_teeth(margin: np.ndarray, teeth: Teeth) -> dict[str, float]:
    height = float(np.median(teeth.heights)) if len(teeth.tips) else 0
    if span_of(margin) < SPAN_FOR_TEETH and height < PLAIN_HEIGHT:
        return {}
    if not len(teeth.tips):
        return {"teeth": 0} if span_of(margin) >= SPAN_FOR_NO_TEETH else {}
    spacing = float(np.median(np.abs(np.diff(margin[teeth.tips]))))
    return {"teeth": len(teeth.tips), "tooth_height_px": height, "tooth_spacing_px": spacing}


def _area_of(rings: Sequence[np.ndarray]) -> float:
    return float(sum(abs(swept(ring).sum()) for ring in rings))


def _is_cut(margin: np.ndarray) -> bool:
    """Whether the margin follows a side of its bounding box and leaves it at an angle, unlike a tangent."""
    sides = np.array([margin.real, -margin.real, margin.imag, -margin.imag])
    away = sides.max(axis=1, keepdims=True) - sides
    on_side, near_side = (away < 0.5).sum(axis=1), (away < 3).sum(axis=1)
    return bool(((on_side > CUT * swept(margin).sum() ** 0.5) & (on_side > ABRUPT * near_side)).any())
