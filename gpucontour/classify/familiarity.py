"""How unlike a node's training pictures a vector is, and the limits past which it is unfamiliar."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from gpucontour.backends.arrays import ArrayModule, DeviceArray
from gpucontour.backends.protocol import Backend
from gpucontour.classify.lda import chunks
from gpucontour.classify.sampling import codes, plant_folds
from gpucontour.settings import Settings

# The share of familiar pictures that lies within a limit. Prototypes improve once the held-out pictures join them.
FAMILIAR, NEAR_A_PROTOTYPE = 0.985, 0.975
# A node with one species is sure of whatever it accepts, so it accepts less.
NEAR_THE_ONLY_SPECIES = 0.75
FOLDS, MOST_PROTOTYPES = 4, 256
# The cosine with a species' mean vector that parts its pictures from strange ones in small collections.
FISHER_LIKENESS, HISTOGRAM_LIKENESS = 0.42, 0.935
# Strange pictures do not come within this share of the distance which that cosine gives, so no limit need be less.
CLEAR_OF_STRANGERS = 0.9
# The pictures of n plants fix a limit only to within a factor of exp(LEEWAY / n**1.5).
LEEWAY = 9.0


def distance_from_nearest(xp: ArrayModule, centred: DeviceArray, prototypes: DeviceArray) -> DeviceArray:
    """(rows,) from rows and prototypes that are both less the node's mean."""
    gain = (2 * (centred @ prototypes.T) - xp.square(prototypes).sum(axis=1)).max(axis=1)
    return xp.sqrt(xp.maximum(xp.square(centred).sum(axis=1) - gain, 0))


def monotony(xp: ArrayModule, vectors: DeviceArray) -> DeviceArray:
    """(rows,) from 1 up, as fewer features hold a vector's length. Noise is near to foliage, but uses fewer words."""
    return xp.sqrt(xp.square(vectors).mean(axis=1)) / (xp.abs(vectors).mean(axis=1) + 1e-12)


def limit_above(held_out: np.ndarray) -> float:
    """A small sample's extremes understate those to come."""
    return float(np.quantile(held_out, FAMILIAR) + 10 * held_out.std() / len(held_out) ** 0.75 + 1e-3)


def _usual_likeness(settings: Settings, own_plants: int, plants: int) -> float:
    """For a node that has ``own_plants`` of all the ``plants`` in training."""
    likeness = HISTOGRAM_LIKENESS
    if settings.encoding == "fisher":
        # More words tell pictures further apart, and so do a codebook and a prototype from a few.
        likeness = FISHER_LIKENESS * (32 / settings.words) ** 0.125 * (1 - 0.4 / plants - 0.1 / own_plants)
    # The pictures that reach a branch are alike already, in whatever sent them there.
    return likeness + 0.15 * (1 - own_plants / plants) * (1 - likeness)


@dataclass(frozen=True)
class Familiar:
    """A node's own training pictures."""

    backend: Backend
    centred: DeviceArray  # (rows, features), less ``mean``
    mean: DeviceArray
    classes: np.ndarray
    plants: np.ndarray
    blocks: int

    @cached_property
    def length(self) -> float | None:
        """That of an image vector, whose blocks each have a length of 1; None for features of another kind."""
        lengths = self.backend.xp.linalg.norm(self.centred[:MOST_PROTOTYPES] + self.mean, axis=1)
        length = float(np.median(self.backend.to_host(lengths)))
        filled = min(max(round(length**2), 1), self.blocks)  # a block without descriptors has no length
        return length if abs(length / filled**0.5 - 1) < 0.02 else None

    def fit(
        self, settings: Settings, all_plants: int, on_sheets: bool, rng: np.random.Generator
    ) -> tuple[DeviceArray, float, float]:
        """Prototypes less the mean, and the limits of the distance from the nearest and of ``monotony``.

        Held-out plants set the limits. Where they are too few to be exact, the usual likeness decides.
        """
        prototypes, distances = self._held_out(rng)
        if self.length is None:
            if not len(distances):  # one plant, whose own spread is all that is known
                distances = self.backend.to_host(distance_from_nearest(self.backend.xp, self.centred, prototypes))
            return prototypes, limit_above(distances), np.inf
        plants = len(np.unique(self.plants))
        usual = self.length * (2 - 2 * _usual_likeness(settings, plants, all_plants)) ** 0.5
        share = min(NEAR_A_PROTOTYPE + 1 / len(self.classes), 1)
        found = np.quantile(distances, share) + 1e-3 if len(distances) else usual
        leeway = np.exp(LEEWAY / plants**1.5)
        limit = max(float(np.clip(usual, found / leeway, found * leeway)), CLEAR_OF_STRANGERS * usual)
        # Only a varied scene can pass for a texture. Elsewhere the most monotonous pictures are plain leaves.
        varied = limit > CLEAR_OF_STRANGERS * usual and not on_sheets
        if np.ptp(self.classes) == 0 and plants > 2:
            # A codebook sets the few varied pictures that it was fitted on further apart than new ones will be.
            trust = plants / (plants + 20) if settings.encoding == "fisher" else 1
            low, high = np.quantile(distances, [trust * NEAR_THE_ONLY_SPECIES, NEAR_THE_ONLY_SPECIES]) + 1e-3
            limit = min(limit, float(np.clip(CLEAR_OF_STRANGERS * usual, low, high)))
        most_monotony = self._most_monotony() * np.exp(1 / plants) if varied else np.inf
        return prototypes, limit, most_monotony

    def _most_monotony(self) -> float:
        parts = (monotony(self.backend.xp, self.centred[at] + self.mean) for at in chunks(len(self.classes)))
        return float(np.quantile(np.concatenate([self.backend.to_host(part) for part in parts]), FAMILIAR))

    def _held_out(self, rng: np.random.Generator) -> tuple[DeviceArray, np.ndarray]:
        """The prototypes, and each row's distance from the nearest of those that the other folds give."""
        xp, groups = self.backend.xp, self._groups(rng)
        in_group = (groups == np.arange(groups.max() + 1)[:, None]).astype(np.float32)
        sums, counts = xp.asarray(in_group) @ self.centred, in_group.sum(axis=1)
        fold, distances = plant_folds(groups, self.plants, FOLDS, rng), [np.zeros(0)]
        for number in np.unique(fold) if fold.any() else ():
            at = np.flatnonzero(fold == number)
            rows = self.centred[xp.asarray(at)]
            others = self._prototypes(sums - xp.asarray(in_group[:, at]) @ rows, counts - in_group[:, at].sum(axis=1))
            distances.append(self.backend.to_host(distance_from_nearest(xp, rows, others)))
        return self._prototypes(sums, counts), np.concatenate(distances)

    def _groups(self, rng: np.random.Generator) -> np.ndarray:
        """Each row's prototype: its species', or if those are too many, that of the nearest of some rows."""
        if len(np.unique(self.classes)) <= MOST_PROTOTYPES:
            return codes(self.classes.tolist())
        xp = self.backend.xp
        seeds = self.centred[xp.asarray(rng.permutation(len(self.classes))[:MOST_PROTOTYPES])]
        nearest = (2 * (self.centred @ seeds.T) - xp.square(seeds).sum(axis=1)).argmax(axis=1)
        return codes(self.backend.to_host(nearest).tolist())

    def _prototypes(self, sums: DeviceArray, counts: np.ndarray) -> DeviceArray:
        xp, present = self.backend.xp, np.flatnonzero(counts)
        means = sums[xp.asarray(present)] / xp.asarray(counts[present])[:, None]
        if self.length is None:
            return means
        # A mean of many pictures is shorter than one of few, and would be nearer to anything at all.
        whole = means + self.mean
        return whole * (self.length / (xp.linalg.norm(whole, axis=1, keepdims=True) + 1e-12)) - self.mean
