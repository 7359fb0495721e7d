"""Why a model prefers one species to another: the score difference, split among descriptors and parameters."""

import os
from collections import defaultdict
from dataclasses import dataclass, replace
from difflib import get_close_matches

import numpy as np

from gpucontour.batches.records import Execution
from gpucontour.data.pictures import PictureSource
from gpucontour.data.samples import normal_name
from gpucontour.encode.encoder import shares_of, stacked
from gpucontour.encode.fisher import Codebook
from gpucontour.encode.histogram import Histograms
from gpucontour.errors import DataError
from gpucontour.explaining.differences import Difference, compare
from gpucontour.explaining.examination import Examination, View
from gpucontour.explaining.verdict import Verdict, judge
from gpucontour.model import Model
from gpucontour.model_file import as_model
from gpucontour.parameters import PARAMETERS, Parameter

# A parameter of the whole plant is the same in every table that holds it, so it is one reason, under this name.
WHOLE_PLANT, _OF_WHOLE_PLANT = "plant", {"slimness"}


@dataclass(frozen=True)
class Evidence:
    """The descriptors of one table, a row for each."""

    shares: np.ndarray  # of the score difference; positive for the species, negative for its rival
    traces: np.ndarray  # (descriptors, members, stations) complex: x + 1j * y in the full-size picture
    slots: np.ndarray  # in the descriptor table


@dataclass(frozen=True)
class Reason:
    """One parameter's share, and its weighted mean in this picture and in the training pictures of both species."""

    table: str
    parameter: Parameter
    share: float
    value: float
    typical: float
    typical_of_rival: float


@dataclass(frozen=True)
class Explanation:
    """``baseline``, any ``network`` and the shares in ``evidence`` or in ``reasons`` add up to ``difference``."""

    view: View
    verdict: Verdict
    species: str
    rival: str
    difference: float  # the natural logarithm of the odds of the species against its rival, on the likeliest route
    baseline: float  # the difference at the shares' origin, and for tables that are empty in this picture
    evidence: dict[str, Evidence]  # by table
    reasons: tuple[Reason, ...]  # the largest share first
    from_midway: bool  # the origin lies midway between the species; for a model from 0.1.0 it is the mean picture
    characters: tuple[Difference, ...]  # in which the two species differ, the clearest first; they are no shares
    blades: tuple[np.ndarray, ...]  # the leaf's and each species' mean, from the base at 0 to the apex at -1j; or none
    notes: tuple[str, ...]  # sentences on the characters, and on what the model lacks
    network: float | None  # the share of the model's network, if that was asked

    def by_group(self) -> dict[str, float]:
        """The summed shares of each group of parameters, such as ``margin`` or ``colour``, the largest first."""
        totals: dict[str, float] = defaultdict(float)
        for reason in self.reasons:
            totals[reason.parameter.group] += reason.share
        return dict(sorted(totals.items(), key=lambda item: -abs(item[1])))


def explain(
    model: Model | str | os.PathLike,
    image: PictureSource,
    against: str | float | None = None,
    *,
    leaf: int | None = None,
    background: str | None = None,
    organ: str | None = None,
    execution: Execution = Execution(),  # noqa: B008
) -> Explanation:
    """Say why a picture gets its species and not another.

    The log odds of the two are linear in the image vector, so they split exactly among descriptors and parameters.

    Parameters
    ----------
    model : Model or path
        A trained model, or its file.
    image : path, Pillow image, or NumPy or CuPy array
        One picture; an array is (height, width) or (height, width, channels).
    against : str or number, optional
        The rival species, by its label in training. By default the runner-up.
    leaf : int, optional
        A leaf's number in the ``outlines`` table. By default the largest is taken.
    background, organ : str, optional
        The route through the tree. By default it comes from the pixels.
    execution : Execution, optional
        The backend, and the limit on pixels.

    Returns
    -------
    explanation : Explanation
        Shares are in natural log odds, positive for ``species`` and negative for ``rival``.

    Raises
    ------
    DataError
        For a picture without contours, and for a rival that is not on the likeliest route.

    Examples
    --------
    >>> from pathlib import Path
    >>> from gpucontour import explain
    >>> picture = min(Path("leaves/test/five-pointed").iterdir())
    >>> why = explain("leaves.model", picture, against="oval-smooth")
    >>> why.species, why.rival
    ('five-pointed', 'oval-smooth')
    >>> abs(why.baseline + sum(why.by_group().values()) - why.difference) < 0.1
    True
    """
    model = as_model(model)
    examination, verdict = judge(model, image, execution, leaf, background, organ)
    species, rival = _contestants(model, verdict, None if against is None else str(against))
    node, means = verdict.node, model.species_means.get(verdict.node_index)
    both = [node.labels.index(label) for label in (species, rival)]
    own, other = node.centres[both].astype(np.float64)
    weight, network = _second_opinion(model, verdict, both)
    direction, halfway = weight * (own - other), (own + other) / 2
    origin = node.mean if means is None else node.mean + means[both].mean(axis=0, dtype=np.float64)
    shares, unclaimed = _shares(model, examination, (node.axes @ direction).astype(np.float32), origin)
    evidence = {}
    for table, by_parameter in shares.items():
        slots = examination.filled(table)
        evidence[table] = Evidence(np.sum([*by_parameter.values()], axis=0)[slots], examination.traces(table), slots)
    comparison = compare(model, examination, species, rival)
    return Explanation(
        view=examination.view,
        verdict=verdict,
        species=species,
        rival=rival,
        difference=float((verdict.coordinates - halfway) @ direction) + (network or 0),
        baseline=float((origin @ node.axes + node.offset - halfway) @ direction) + unclaimed,
        evidence=evidence,
        reasons=_reasons(model, examination, shares, (species, rival)),
        from_midway=means is not None,
        characters=comparison.differences,
        blades=comparison.blades,
        notes=(*comparison.notes, *_what_it_lacks(model, has_means=means is not None)),
        network=network,
    )


def _second_opinion(model: Model, verdict: Verdict, both: list[int]) -> tuple[float, float | None]:
    """The factor on the contours' score difference between two labels, and the network's share beside that."""
    if not (model.opinion and verdict.asked):
        return float(model.tree.trust(verdict.projected, verdict.node_index)[0]), None
    panel, index = model.opinion.panel, verdict.node_index
    of_network = verdict.projected[:, model.tree.width :]
    own, other = panel.network.scores(of_network, index)[0, both].tolist()
    return panel.blends[index].contours, panel.blends[index].network * (own - other)


def _what_it_lacks(model: Model, has_means: bool) -> list[str]:
    if has_means:
        return []
    characters = " and, for leaves on sheets, to see the characters that differ" * model.settings.crop
    return [
        "This model lacks its species' means, so the shares are taken from the average picture of all species, and "
        "the baseline may outweigh them.",
        f"Train it again to get shares from midway between the two species{characters}.",
    ]


def _contestants(model: Model, verdict: Verdict, against: str | None) -> tuple[str, str]:
    node = verdict.node
    # Far behind the winner, probabilities all round to zero, and scores do not.
    by_label = model.classifier.scores(verdict.projected, verdict.node_index)[0]
    scores = dict(zip(node.labels, by_label.tolist(), strict=True))
    species, *others = sorted(scores, key=lambda label: (-verdict.probabilities[label], -scores[label]))
    route = " / ".join(node.route.values())
    if not others:
        raise DataError(f"{species!r} is the only species on this picture's route ({route}), so it has no rival")
    if against is None:
        return species, others[0]
    rival = against if against in model.classes else normal_name(against)
    if rival not in model.classes:
        hint = "".join(f"; did you mean {name!r}?" for name in get_close_matches(rival, model.classes, 1))
        raise DataError(f"the model knows no species {against!r}{hint}")
    if rival == species:
        raise DataError(f"{species!r} is the answer itself; name another species, such as {others[0]!r}")
    if rival not in others:
        raise DataError(f"{rival!r} had no training pictures on this picture's route ({route})")
    return species, rival


def _shares(
    model: Model, examination: Examination, coefficients: np.ndarray, origin: np.ndarray
) -> tuple[dict[str, dict[str, np.ndarray]], float]:
    """``(vector - origin) @ coefficients`` as (slots,) arrays by table and parameter, and the part of empty tables.

    What the origin would score is taken from a block's descriptors in proportion to their weights. Otherwise the
    shares would mostly tell what both species have in common.
    """
    encoder, tables = model.encoder, examination.described.tables
    xp = examination.described.canvas.backend.xp
    parts = encoder.attribute(xp, tables, xp.asarray(coefficients))
    by_block = np.split(np.stack([coefficients, origin]).astype(np.float64), np.cumsum(encoder.sizes)[:-1], axis=1)
    shares: dict[str, dict[str, np.ndarray]] = defaultdict(dict)
    unclaimed = 0.0
    for block, encoding, part, own in zip(encoder.blocks, encoder.encodings, parts, by_block, strict=True):
        weights, usual = examination.host(shares_of(tables[block.table]))[0], _by_parameter(encoding, *own)
        for name, row in zip(block.parameters, examination.host(part)[0] - np.outer(usual, weights), strict=True):
            shares[block.table][name] = shares[block.table].get(name, 0) + row
        if not weights.any():
            unclaimed -= usual.sum()
    return shares, float(unclaimed)


def _by_parameter(encoding: Codebook | Histograms, coefficients: np.ndarray, features: np.ndarray) -> np.ndarray:
    """``features @ coefficients`` of one block, split among its parameters without the descriptors behind it."""
    if isinstance(encoding, Histograms):
        return (features * coefficients).reshape(len(encoding.low), -1).sum(axis=1)
    # A word's residual is taken back from the codebook's axes to the parameters. Its share is no parameter's doing.
    by_word = (len(encoding.words), -1)
    residuals = features.reshape(by_word)[:, :-1] @ np.linalg.pinv(encoding.axes).T
    terms = (residuals * (coefficients.reshape(by_word)[:, :-1] @ encoding.axes)).sum(axis=0)
    return terms + (features @ coefficients - terms.sum()) / len(terms)


def _reasons(
    model: Model, examination: Examination, shares: dict[str, dict[str, np.ndarray]], contestants: tuple[str, str]
) -> tuple[Reason, ...]:
    xp, rows = examination.described.canvas.backend.xp, [model.classes.index(label) for label in contestants]
    reasons: dict[tuple[str, str], Reason] = {}
    for table, names in model.encoder.parameters.items():
        if not len(examination.filled(table)):
            continue
        descriptors = examination.described.tables[table]
        means = examination.host(stacked(xp, descriptors, names)[0] @ shares_of(descriptors)[0]).tolist()
        for name, mean, typical in zip(names, means, model.typical[table][rows].T.tolist(), strict=True):
            owner = WHOLE_PLANT if name in _OF_WHOLE_PLANT else table
            reason = reasons.get((owner, name), Reason(owner, PARAMETERS[table][name], 0, mean, *typical))
            reasons[owner, name] = replace(reason, share=reason.share + float(shares[table][name].sum()))
    return tuple(sorted(reasons.values(), key=lambda reason: -abs(reason.share)))
