import numpy as np
import pytest

from gpucontour.errors import DataError
from gpucontour.traits.axis import axis_of
from gpucontour.traits.curves import evenly
from gpucontour.traits.form import angle_at
from gpucontour.traits.measure import leaf_traits
from gpucontour.traits.parameters import COUNTS, TRAITS
from tests.shapes import ellipse, rectangle
from tests.traits import drawn_leaves as drawn
from tests.traits.drawn_leaves import LENGTH, STALK, TOOTH, measured, simple, stalk

# Degrees, zoom and mirror.
VIEWS = [(0, 1.0, False), (127, 0.85, True), (250, 2.0, False)]
STALKED = {
    "entire": ([simple(), stalk()], (0, 0, 0)),
    "12 teeth": ([simple(teeth=6), stalk()], (12, 0, 0)),
    "40 teeth": ([simple(teeth=20), stalk()], (40, 0, 0)),
    "oak": ([drawn.pinnately_lobed(4), stalk()], (0, 9, 0)),
    "3 lobes": ([drawn.palmately_lobed(3), stalk()], (0, 3, 0)),
    "5 lobes": ([drawn.palmately_lobed(5), stalk()], (0, 5, 0)),
    "cordate": ([*drawn.cordate(), stalk()], (0, 0, 0)),
    "ash": (drawn.pinnate(4), (0, 0, 9)),
}


def counts(traits):
    return tuple(traits.values[name] for name in COUNTS)


def place(traits, end):
    return complex(traits.values[f"{end}_x"], traits.values[f"{end}_y"])


def filled(traits):
    return {name for name, value in traits.values.items() if not np.isnan(value)}


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("name", STALKED)
def test_counts_axis_and_stalk_hold_under_turns_mirrors_and_resolutions(name, view):
    (polygons, expected), zoom = STALKED[name], view[1]
    traits, placed = measured(polygons, *view)
    assert counts(traits) == expected == (len(traits.teeth), len(traits.lobes), len(traits.leaflets))
    assert abs(place(traits, "base") - placed(0)) < 0.04 * LENGTH * zoom
    assert abs(place(traits, "apex") - placed(LENGTH)) < 0.03 * LENGTH * zoom
    assert traits.values["blade_length_px"] == pytest.approx(LENGTH * zoom, rel=0.04)
    # The narrow end of a basal sinus closes round the stalk.
    assert traits.values["petiole_length_px"] == pytest.approx(STALK * zoom, rel=0.12 if name == "cordate" else 0.1)
    assert traits.blade[0] == pytest.approx(place(traits, "base")) == traits.axis[0]
    assert list(traits.values) == list(TRAITS)


def test_the_form_of_a_kite():
    kite = np.array([0, 100 + 100j, LENGTH, 100 - 50j])
    values = measured([kite, stalk()], 40, 2)[0].values
    perimeter = np.abs(kite - np.roll(kite, 1)).sum()
    assert values["blade_width_px"] == pytest.approx(2 * 150, rel=0.02)
    assert values["blade_area_px2"] == pytest.approx(4 * 22500, rel=0.02)
    assert values["apex_angle"] == pytest.approx(26.6 + 14.0, abs=3)
    assert values["base_angle"] == pytest.approx(45 + 26.6, abs=4)
    assert values["asymmetry"] == pytest.approx(1 / 3, abs=0.03)
    assert values["solidity"] == pytest.approx(1, abs=0.02)
    assert values["circularity"] == pytest.approx(4 * np.pi * 22500 / perimeter**2, rel=0.04)


def test_the_size_of_teeth_and_sinuses():
    toothed = measured(STALKED["40 teeth"][0], 20, 2)[0].values
    side = simple()[: len(drawn.ALONG)]
    assert toothed["tooth_height_px"] == pytest.approx(2 * TOOTH, rel=0.25)
    assert toothed["tooth_spacing_px"] == pytest.approx(2 * np.abs(np.diff(side[144:1080])).sum() / 20, rel=0.1)
    assert measured(STALKED["oak"][0])[0].values["sinus_depth"] == pytest.approx(0.55, abs=0.05)


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize("overlap", [0, 0.15])
def test_without_a_stalk_the_base_is_in_the_basal_sinus_be_it_open_or_closed(overlap, view):
    traits, placed = measured(drawn.cordate(overlap), *view)
    assert abs(place(traits, "base") - placed(0)) < 0.05 * LENGTH * view[1]
    assert abs(place(traits, "apex") - placed(LENGTH)) < 0.03 * LENGTH * view[1]
    assert traits.values["base_angle"] > 270
    assert "petiole_length_px" not in filled(traits)


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize(
    "shape", [ellipse(300, 180), ellipse(300, 12), rectangle(300, 14)], ids=["oval", "needle", "strip"]
)
def test_ends_that_are_alike_give_a_length_and_no_base(shape, view):
    traits, _ = measured([shape + 0j], *view)
    assert traits.values["blade_length_px"] == pytest.approx(300 * view[1], rel=0.04)
    assert traits.values["blade_width_px"] == pytest.approx(np.ptp(shape.imag) * view[1], rel=0.2)
    assert not filled(traits) & {"base_x", "apex_y", "base_angle", "petiole_length_px"}
    assert counts(traits) == (0, 0, 0)


@pytest.mark.parametrize("view", [(0, 1.0, False), (127, 1.4, True), (250, 2.0, False)])
def test_a_drawn_out_apex_is_not_taken_for_a_stalk_that_was_cut_off(view):
    traits, _ = measured([drawn.acuminate()], *view)
    assert not filled(traits) & {"base_x", "apex_angle", "petiole_length_px"}
    assert traits.values["blade_length_px"] == pytest.approx(LENGTH * view[1], rel=0.03)
    assert traits.values["blade_width_px"] == pytest.approx(85 * view[1], rel=0.03)
    assert traits.values["blade_area_px2"] == pytest.approx(traits.values["tissue_area_px2"], rel=0.005)


def test_an_angle_is_followed_round_a_lobe_that_reaches_across_the_axis():
    lobe = 100 * np.exp(1j * np.radians(200))
    margin = evenly(np.array([0, 100 - 100j, LENGTH, 100j, -100, lobe]), 1)
    axis = axis_of(margin, int(margin.real.argmax()), may_bend=False)
    assert angle_at(0, axis) == pytest.approx(45 + 200, abs=1)


@pytest.mark.parametrize("view", VIEWS)
def test_a_blade_that_is_eaten_down_to_its_midvein_has_no_leaflets(view):
    traits, _ = measured([simple(60), stalk()], *view, holes=[ellipse(50, 90) + 140 + 20j])
    assert traits.values["leaflets"] == 0


def test_a_pair_of_leaflets_is_compound():
    leaflet = simple(80, length=200)[40:-40] + 10
    ring = np.concatenate([[-STALK + 3j, 3j], leaflet * np.exp(0.6j), [10], leaflet / np.exp(0.6j), [-3j, -STALK - 3j]])
    assert leaf_traits([evenly(ring, 1)]).values["leaflets"] == 2


@pytest.mark.parametrize("view", VIEWS)
def test_a_curved_blade_is_measured_along_its_curve(view):
    traits, _ = measured([drawn.bent(own, 170) for own in (simple(50), evenly(stalk(), 1))], *view)
    assert traits.values["blade_length_px"] == pytest.approx(LENGTH * view[1], rel=0.04)
    assert traits.values["blade_width_px"] == pytest.approx(50 * view[1], rel=0.08)
    assert counts(traits) == (0, 0, 0)


def test_holes_and_a_bite_make_neither_lobes_nor_leaflets():
    whole, _ = measured([simple(), stalk()])
    holes = [ellipse(40, 40) + at for at in (70 + 10j, 190 - 5j)]
    holed, _ = measured([simple(), stalk()], holes=holes)
    bitten, _ = measured([simple(), stalk()], holes=[*holes, ellipse(50, 80) + 130 + 75j])
    assert counts(bitten) == (0, 0, 0)
    assert whole.values["tissue_area_px2"] - holed.values["tissue_area_px2"] == pytest.approx(800 * np.pi, rel=0.05)
    assert holed.values["blade_area_px2"] == pytest.approx(whole.values["blade_area_px2"], rel=0.005)


def test_stipules_are_not_part_of_the_blade():
    stipules = [simple(26, length=45) * np.exp(1j * side) - STALK for side in (-1.7, 1.7)]
    traits, placed = measured([*STALKED["oak"][0], *stipules], 70)
    assert counts(traits) == (0, 9, 0)
    assert abs(place(traits, "base") - placed(0)) < 0.03 * LENGTH


def test_a_bilobed_blade_has_its_apex_in_the_notch():
    half = np.array([0, 30 + 110j, 170 + 170j, 290 + 120j, 300 + 70j, 200])
    traits, placed = measured([drawn.both_sides(half), stalk()], 200)
    assert traits.values["lobes"] == 2
    assert abs(place(traits, "apex") - placed(200)) < 6


def test_a_stalk_in_pieces_is_one_stalk():
    piece = rectangle(70, 6) - 55
    values = leaf_traits([evenly(simple(), 1), evenly(piece, 1)]).values
    assert values["petiole_length_px"] == pytest.approx(STALK, rel=0.1)
    assert values["blade_length_px"] == pytest.approx(LENGTH, rel=0.03)


def test_what_the_resolution_cannot_give_is_empty():
    small, _ = measured(STALKED["40 teeth"][0], 30, 0.25)
    assert "blade_length_px" in filled(small)
    assert not filled(small) & {"teeth", "tooth_height_px"}
    assert not len(small.teeth)
    assert filled(leaf_traits([evenly(ellipse(14, 8), 1)])) == {"tissue_area_px2"}


def test_a_small_blade_may_show_teeth_but_not_that_it_has_none():
    entire, toothed = (measured([simple(teeth=count), stalk()], 0, 0.65, False)[0].values["teeth"] for count in (0, 6))
    assert np.isnan(entire) and toothed == 12


def test_the_spacing_of_the_points_is_the_resolution():
    ring = evenly(simple(teeth=20), 1)
    near, far = leaf_traits([ring]).values, leaf_traits([5 * ring]).values
    for name, trait in TRAITS.items():
        factor = {"pixels": 5, "square pixels": 25}.get(trait.unit, 1)
        assert far[name] == pytest.approx(factor * near[name], rel=1e-3, abs=1e-3, nan_ok=True), name


def test_a_bundle_of_needles_has_a_tissue_area_alone():
    traits, _ = measured([(rectangle(300, 7) + 150) * np.exp(1j * turn) for turn in (-0.15, 0.15)])
    assert filled(traits) == {"tissue_area_px2"}


def test_a_blade_that_the_frame_cuts_has_a_tissue_area_alone():
    ring = simple(teeth=20)
    cut = evenly(np.minimum(ring.real, 200) + 1j * ring.imag, 1)
    assert filled(leaf_traits([cut], cut_by_frame=True)) == {"tissue_area_px2"}
    assert leaf_traits([evenly(ring, 1)], cut_by_frame=True).values["teeth"] == 40


def test_any_blot_gives_finite_or_empty_traits_without_a_warning():
    rng, turn = np.random.default_rng(0), np.linspace(0, 2 * np.pi, 400, endpoint=False)
    for _ in range(150):
        orders = rng.integers(-9, 12, (5, 1))
        waves = rng.normal(0, rng.uniform(0, 0.4), (5, 1)) * np.exp(1j * (orders * turn + rng.uniform(0, 6, (5, 1))))
        blot = (np.exp(1j * turn) + waves.sum(axis=0)) * rng.uniform(3, 120)
        with np.errstate(all="raise"):
            traits = leaf_traits([evenly(blot.real + 1j * blot.imag * rng.uniform(0.02, 1), 1)])
        assert not np.isinf([*traits.values.values()]).any()


def test_points_in_another_form_are_refused_and_not_measured_as_nothing():
    ring = 100 * np.exp(2j * np.pi * np.arange(600) / 600)
    for rings in (ring, [np.column_stack([ring.real, ring.imag])]):
        with pytest.raises(DataError, match="complex"):
            leaf_traits(rings)
