"""Each species' characters and blade shape, measured on a small sample of its leaves."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from gpucontour.backends.protocol import Backend
from gpucontour.batches.records import Execution, joined_arrays
from gpucontour.batches.runner import run_batches
from gpucontour.classify.fitting import Labels
from gpucontour.classify.sampling import codes, even_sample
from gpucontour.data.pictures import Picture, PictureSource
from gpucontour.data.samples import LEAF, SHEET
from gpucontour.model import Characters
from gpucontour.settings import Settings
from gpucontour.specimens.finder import find_specimens
from gpucontour.specimens.outlines import trace_outlines
from gpucontour.traits.characters import CHARACTERS, DECODE_SIZE, SIDE_POINTS, leaf_characters

# Measuring a leaf takes about as long as training on it, so one picture in this many is measured.
ONE_IN = 12
# Within these bounds for each species, and this one in all.
LEAST_EACH, MOST_EACH, MOST_IN_ALL = 2, 12, 2000
# So few take no time that anyone would notice.
ALWAYS_AFFORDED = 64


@dataclass(frozen=True)
class _CharacterJob:
    """A row for each picture's largest leaf, with a length of 0 if there is none or it is not whole."""

    settings: Settings
    title: ClassVar[str] = "Measuring leaves"

    def __call__(self, backend: Backend, pictures: Sequence[Picture]) -> dict[str, np.ndarray]:
        survey, count = find_specimens(backend, pictures), len(pictures)
        values, lengths = np.zeros((count, len(CHARACTERS)), np.float32), np.zeros(count, np.float32)
        blades = np.zeros((count, 2 * SIDE_POINTS), np.complex64)
        for at, finding in enumerate(survey.findings):
            if finding is None or not len(finding.leaves):
                continue
            (outline,) = trace_outlines(survey, finding, finding.leaves[:1])
            leaf = leaf_characters(outline, finding.picture.reduction)
            if not (outline.touching or np.isnan(leaf.values).all()):
                values[at], lengths[at], blades[at] = leaf.values, leaf.length, leaf.blade
        return {"values": values, "lengths": lengths, "blades": blades}


def learn_characters(
    sources: Sequence[PictureSource], labels: Labels, leaves: np.ndarray, settings: Settings, execution: Execution
) -> Characters | None:
    """From the pictures that a model was trained on, and the number of ``leaves`` that was found in each.

    None if no leaf could be measured, as in scenes, or if the settings take each picture whole.
    """
    species, classes = np.unique(np.array(labels.species, object), return_inverse=True)
    chosen = _sample(classes, labels, leaves, settings.seed)
    if not (settings.crop and len(chosen)):
        return None
    # Whatever the preset decodes: teeth need more pixels than naming does.
    job = _CharacterJob(Settings(decode_size=DECODE_SIZE))
    parts = [
        batch.arrays | {"classes": classes[chosen][batch.readable]}
        for batch in run_batches(job, [sources[at] for at in chosen], execution)
        if batch.arrays
    ]
    if not any(part["lengths"].any() for part in parts):
        return None
    rows = joined_arrays(parts)
    rows = {name: array[rows["lengths"] > 0] for name, array in rows.items()}
    mean_blades, typical_blades = _blades(rows["blades"], rows["classes"], len(species))
    return Characters(
        names=tuple(CHARACTERS),
        classes=rows["classes"].astype(np.int32),
        values=rows["values"],
        lengths=rows["lengths"],
        mean_blades=mean_blades,
        typical_blades=typical_blades,
    )


def _sample(classes: np.ndarray, labels: Labels, leaves: np.ndarray, seed: int) -> np.ndarray:
    """Pictures of leaves on sheets, from each species in turn and from each of its plants in turn."""
    unknown = [None] * len(classes)
    backgrounds, organs, plants = (
        unknown if own is None else own for own in (labels.backgrounds, labels.organs, labels.plants)
    )
    may_be_sheet = np.array([background in (None, SHEET) for background in backgrounds])
    may_be_sheet &= np.array([organ in (None, LEAF) for organ in organs])
    has_leaf = may_be_sheet & (leaves > 0)
    # Among a species' scenes, the odd one has a plain ground, and what lies on that is seldom a leaf.
    mostly_leaves = 2 * np.bincount(classes, has_leaf) > np.bincount(classes, may_be_sheet)
    rows = np.flatnonzero(has_leaf & mostly_leaves[classes])
    afforded, species = max(len(classes) // ONE_IN, ALWAYS_AFFORDED), int(mostly_leaves.sum())
    count = min(max(afforded, LEAST_EACH * species), MOST_EACH * species, MOST_IN_ALL)
    return rows[even_sample(classes[rows], codes(plants)[rows], count, np.random.default_rng(seed))]


def _blades(blades: np.ndarray, classes: np.ndarray, species: int) -> tuple[np.ndarray, np.ndarray]:
    """Each species' mean blade, and the one that is nearest to it."""
    shapes = np.full((2, species, blades.shape[1]), complex(np.nan, np.nan))
    has_axis = np.isfinite(blades).all(axis=1)
    for number in np.unique(classes[has_axis]):
        own = blades[has_axis & (classes == number)]
        # All count as equally large, or one with a short axis, such as a torn one, would outweigh the rest.
        mean = np.average(own, axis=0, weights=1 / own.std(axis=1))
        shapes[:, number] = mean, own[np.abs(own - mean).sum(axis=1).argmin()]
    means, typical = np.stack([shapes.real, shapes.imag], axis=-1).astype(np.float16)
    return means, typical
