"""The characters in which two species differ, and where one leaf stands between them."""

from dataclasses import dataclass

import numpy as np

from gpucontour.explaining.examination import Examination
from gpucontour.model import Model
from gpucontour.specimens.finder import find_specimens
from gpucontour.specimens.outlines import Outline, trace_outlines
from gpucontour.traits.characters import CHARACTERS, DECODE_SIZE, Character, leaf_characters

# Two species differ in a character if their medians are this many spreads apart, and this many standard errors,
LEAST_SEPARATION, LEAST_ERRORS = 2.0, 3.0
# and if this share of the pairs of their leaves lie in the same order.
LEAST_ORDER = 0.9
# A character's least spread counts as this many leaves, so that a few that agree by chance prove little.
PRIOR_LEAVES = 2
# Teeth are compared only between leaves whose lengths in pixels are within this factor.
LIKE_RESOLUTION = 1.4

NO_SHARES = "These describe the leaf and are not shares of the score: the model does not encode them."


@dataclass(frozen=True)
class Difference:
    """A character of one leaf, beside that of the measured training leaves of two species. It prints as a sentence."""

    character: Character
    value: float
    species: str
    rival: str
    of_species: np.ndarray  # a value for each leaf
    of_rival: np.ndarray

    @property
    def separation(self) -> float:
        """The distance between the species' medians, in spreads of the leaves about them."""
        groups = self.groups
        if not all(len(own) for own in groups):
            return 0.0
        medians = [np.median(own) for own in groups]
        deviations = sum(np.abs(own - median).sum() for own, median in zip(groups, medians, strict=True))
        freedom = sum(len(own) - 1 for own in groups) + PRIOR_LEAVES
        spread = (deviations + PRIOR_LEAVES * self.character.least_spread) / freedom
        return float(abs(medians[0] - medians[1]) / max(spread, self.character.least_spread))

    @property
    def is_clear(self) -> bool:
        """Whether the species differ by more than the chance of so few leaves explains."""
        if self.separation < LEAST_SEPARATION:
            return False
        own, other = self.groups
        in_order = max((own[:, None] < other).mean(), (own[:, None] > other).mean())
        errors = self.separation / np.sqrt(1 / len(own) + 1 / len(other))
        return bool(in_order >= LEAST_ORDER and errors >= LEAST_ERRORS)

    @property
    def is_nearer_rival(self) -> bool:
        """Whether the leaf lies outside the species' range, and nearer to its rival's."""
        own, other = (max(leaves.min() - self.value, self.value - leaves.max(), 0) for leaves in self.groups)
        return bool(other < own)

    @property
    def groups(self) -> tuple[np.ndarray, np.ndarray]:
        return self.of_species, self.of_rival

    @property
    def phrase(self) -> str:
        """Such as ``31 teeth``."""
        words = self.character.phrase.format(self.character.written(self.value))
        return {"1 teeth": "1 tooth", "1 lobes": "1 lobe", "1 leaflets": "1 leaflet"}.get(words, words)

    @property
    def ranges(self) -> list[str]:
        """The least and the most in each species, such as ``25 to 60``."""
        return [self.character.written(own.min(), own.max()) for own in self.groups]

    def __str__(self) -> str:
        own, other = self.ranges
        against = f" (more like {self.rival})" * self.is_nearer_rival
        return f"{self.phrase}; {self.species} has {own}, {self.rival} {other}{against}"


@dataclass(frozen=True)
class Comparison:
    """One leaf beside two species."""

    differences: tuple[Difference, ...] = ()  # the clearest first
    notes: tuple[str, ...] = ()  # sentences on what they rest on, or on why there are none
    blades: tuple[np.ndarray, ...] = ()  # the leaf's and each species' mean, as in ``LeafCharacters``; or none


def compare(model: Model, examination: Examination, species: str, rival: str) -> Comparison:
    """The leaf is measured at the resolution of the two species' training leaves, if it has that much."""
    learnt, numbers = model.characters, [model.classes.index(label) for label in (species, rival)]
    if learnt is None:
        return Comparison()
    if lacking := [model.classes[number] for number in numbers if number not in learnt.classes]:
        return _not_compared(f"training measured no whole leaf of {' or '.join(lacking)}")
    if (traced := _traced(examination)) is None:
        return _not_compared("this picture shows no leaf on a plain ground")
    (outline, reduction), measured = traced, [learnt.classes == number for number in numbers]

    lengths = [float(np.median(learnt.lengths[rows])) for rows in measured]
    leaf = leaf_characters(outline, reduction, longest=float(np.sqrt(np.prod(lengths))))
    if np.isnan(leaf.values).all():
        return _not_compared("this leaf is too small, or its blade is cut by the frame")
    alike = max(*lengths, leaf.length) <= LIKE_RESOLUTION * min(*lengths, leaf.length)
    candidates = [
        Difference(character, value, species, rival, *(learnt.of(name, rows) for rows in measured))
        for (name, character), value in zip(CHARACTERS.items(), leaf.values.tolist(), strict=True)
        if name in learnt.names and (alike or not character.needs_detail)
    ]
    differing = sorted((own for own in candidates if own.is_clear), key=lambda own: -own.separation)
    shown = tuple(own for own in differing if not np.isnan(own.value))

    own_leaves, rival_leaves = (int(rows.sum()) for rows in measured)
    sample = (
        f"{own_leaves} training {'leaf' if own_leaves == 1 else 'leaves'} of {species} and {rival_leaves} of {rival}"
    )
    if shown:
        notes = [NO_SHARES, f"The ranges are those of only {sample}; other leaves may well lie outside them."]
    else:
        notes = [f"None of this leaf's characters clearly differs between the {sample} that were measured."]
    if unmeasured := [own.character.title.lower() for own in differing if np.isnan(own.value)]:
        notes.append(f"The species differ in what could not be measured on this leaf: {', '.join(unmeasured)}.")
    if not alike:
        notes.append(
            f"Teeth are not compared, since more pixels show more of them: this leaf is {outline.length_px:.0f} "
            f"pixels long, and the species were measured at about {lengths[0]:.0f} and {lengths[1]:.0f}."
        )
    elif outline.length_px > 1.1 * leaf.length and any(own.character.needs_detail for own in shown):
        notes.append(f"Teeth are counted as on the training leaves, at a length of {leaf.length:.0f} pixels.")
    if shown and outline.touching:
        notes.append("This leaf touches another or is partly hidden, so its own values may be off.")
    means = learnt.mean_blades[numbers].astype(float) @ [1, 1j]
    return Comparison(shown, tuple(notes), (leaf.blade, *means))


def _not_compared(reason: str) -> Comparison:
    return Comparison(notes=(f"Characters are not compared: {reason}.",))


def _traced(examination: Examination) -> tuple[Outline, float] | None:
    """The leaf's outline, from a picture that is decoded at least as large as in training, and its reduction."""
    survey, finding, number = examination.survey, examination.finding, examination.view.leaf
    if finding is None or number is None:
        return None
    things = np.array([examination.leaves[number]])
    # Only a picture of one leaf can have been decoded smaller, so the leaf is the same one.
    if (larger := finding.picture.with_long_side(DECODE_SIZE)) is not finding.picture:
        again = find_specimens(survey.backend, [larger])
        if (found := again.findings[0]) and len(found.leaves):
            survey, finding, things = again, found, found.leaves[:1]
    return trace_outlines(survey, finding, things)[0], finding.picture.reduction
