"""How a model from release 0.1.0 is shown a leaf under uneven light.

Such a model learnt those leaves with the light as it fell, and the most uneven pictures as scenes. Species that it
knows only so would be lost if the light were divided out.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from gpucontour.backends.protocol import Plane
from gpucontour.classify.tree import Decisions
from gpucontour.specimens.canvas import SCENE, Specimen
from gpucontour.specimens.finder import Survey
from gpucontour.specimens.pose import TINY
from gpucontour.specimens.scene import GROUND, from_the_rim
from gpucontour.specimens.sheets import EVEN

# A ground was learnt as a sheet if its grain and its mean distance from the rim's colour were below the first two, or
# if it had more luma than LIGHT and was very fine; and if no more than CROWDED of the rim was unlike the rest.
FINE, FLAT, VERY_FINE, LIGHT, CROWDED = 0.01, 0.07, 0.007, 100, 0.4
# The other framing is taken if its answer is this many times as sure.
SURER = 2.0


def as_learnt(
    survey: Survey, specimens: Sequence[Specimen], decide: Callable[[Sequence[Specimen]], Decisions]
) -> list[Specimen]:
    """The specimens, with each lone leaf on an uneven ground framed as the model knows such leaves."""
    chosen = list(specimens)
    lone = [
        at
        for at, own in enumerate(specimens)
        if (finding := survey.findings[own.picture])
        and len(finding.leaves) <= 1
        and finding.ground.unevenness[0] > EVEN
    ]
    if not lone:
        return chosen
    as_sheet = np.array([_learnt_as_sheet(survey.thumbnails[:, specimens[at].picture]) for at in lone])
    leaves = [replace(specimens[at], evened=not own) for at, own in zip(lone, as_sheet.tolist(), strict=True)]
    scenes = [Specimen(leaf.picture, SCENE) for leaf in leaves]
    both = decide([*leaves, *scenes])
    leaf_chance, scene_chance = both.probabilities.max(axis=1).reshape(2, -1)
    strange_leaf, strange_scene = both.unfamiliar.reshape(2, -1)
    scene_is_surer = scene_chance > np.where(as_sheet, SURER, 1 / SURER) * leaf_chance
    as_scene = scene_is_surer & (strange_leaf | ~strange_scene)
    for at, leaf, scene, own in zip(lone, leaves, scenes, as_scene.tolist(), strict=True):
        chosen[at] = scene if own else leaf
    return chosen


def _learnt_as_sheet(thumbnail: np.ndarray) -> bool:
    rim_colour, _, distance, bare = from_the_rim(np.ascontiguousarray(thumbnail))
    around = (distance[:-2, 1:-1] + distance[2:, 1:-1]) + (distance[1:-1, :-2] + distance[1:-1, 2:])
    inner, weight = distance[1:-1, 1:-1], bare[1:-1, 1:-1]
    grain, mean = ((own * weight).sum() / (weight.sum() + TINY) for own in (np.abs(inner - around / 4), inner))
    unlike_on_rim, rim_pixels = (distance > GROUND).sum() - (inner > GROUND).sum(), 4 * len(distance) - 4
    crowded = unlike_on_rim > CROWDED * rim_pixels
    smooth = (grain < FINE and mean < FLAT) or (grain < VERY_FINE and rim_colour[Plane.LUMA] > LIGHT)
    return bool(smooth and not crowded)
