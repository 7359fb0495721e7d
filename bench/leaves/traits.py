"""Base and apex against traced midribs and on turned scans, and the kinds of margin of species that are known."""

import json
from argparse import Namespace
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from PIL import Image

from bench.common.options import parser_for, run
from bench.common.results import Results, Row
from bench.common.splits import named_split
from bench.robustness.changes import sheet_colour
from gpucontour.backends.switch import get_backend
from gpucontour.data.pictures import Picture, read_picture
from gpucontour.data.samples import Sample
from gpucontour.specimens.outlines import Outline, numbered_leaves, survey_to_measure
from gpucontour.traits.measure import leaf_traits
from gpucontour.traits.parameters import TRAITS

# Model-labelled from general botany, for the scans of imageclef2011. Single leaves differ.
KINDS = {
    "entire": (
        *("Cercis siliquastrum", "Cotinus coggygria", "Diospyros kaki", "Ligustrum vulgare", "Magnolia grandiflora"),
        *("Nerium oleander", "Olea europaea", "Pittosporum tobira", "Syringa vulgaris", "Viburnum tinus"),
    ),
    "toothed": (
        *("Arbutus unedo", "Betula pendula", "Carpinus betulus", "Castanea sativa", "Celtis australis"),
        *("Corylus avellana", "Tilia cordata"),
    ),
    "lobed": (
        *("Acer monspessulanum", "Acer campestre", "Acer platanoides", "Crataegus monogyna", "Platanus x hispanica"),
        *("Quercus petraea", "Quercus pubescens"),
    ),
    "compound": (
        *("Fraxinus angustifolia", "Fraxinus ornus", "Laburnum anagyroides", "Pistacia lentiscus"),
        *("Robinia pseudoacacia", "Sophora japonica", "Sorbus domestica", "Vitex agnus-castus"),
    ),
}
KIND_OF = {species: kind for kind, names in KINDS.items() for species in names}
# As a share of the traced midrib's length.
TOLERANCE = 0.15


def main(arguments: Sequence[str] | None = None) -> None:
    run(benchmark, parser_for("leaves.traits", __doc__).parse_args(arguments))


def benchmark(options: Namespace, results: Results) -> None:
    split = named_split(options.data, "imageclef2011")
    parts = {"train": split.train, "test": split.test}
    results.add("Base and apex of vine leaves", [vine_ends(options.data / "scans")])
    results.add("Base and apex on turned scans", [turned_scans(name, own) for name, own in parts.items()])
    results.add("Kinds of leaf", [row for name, own in parts.items() for row in kinds_of_leaf(name, own)])


def _leaves(picture: Picture) -> list[Outline]:
    return numbered_leaves(survey_to_measure(get_backend("cpu"), picture))


def largest_leaf(pixels: np.ndarray) -> Outline | None:
    return next(iter(_leaves(Picture(pixels, pixels.shape[:2]))), None)


def _traits(leaf: Outline | None) -> dict[str, float]:
    if leaf is None:
        return dict.fromkeys(TRAITS, np.nan)
    return leaf_traits(leaf.rings, leaf.holes, cut_by_frame=leaf.cut_by_frame).values


def _ends(values: Mapping[str, float]) -> np.ndarray:
    return np.array([complex(values[f"{end}_x"], values[f"{end}_y"]) for end in ("base", "apex")])


def _known_scans(samples: Sequence[Sample]) -> list[Sample]:
    return [sample for sample in samples if sample.kind == "Scan" and sample.label in KIND_OF]


def vine_ends(folder: Path) -> Row:
    """Each traced midrib is held against the leaf whose centre is nearest to its middle."""
    errors = []
    for name, known in json.loads((folder / "truth.json").read_text(encoding="utf-8")).items():
        leaves = _leaves(read_picture(folder / name)) if "midribs" in known else []
        for midrib in known.get("midribs", ()):
            traced = np.array(midrib) @ [1, 1j]
            leaf = min(leaves, key=lambda own: abs(complex(own.x, own.y) - traced.mean()), default=None)
            errors.append(np.abs(_ends(_traits(leaf)) - traced).max() / abs(traced[1] - traced[0]))
    right = int((np.array(errors) < TOLERANCE).sum())
    return {
        "Midribs": len(errors),
        "Right": right,
        "Empty": int(np.isnan(errors).sum()),
        "%": 100 * right / len(errors),
    }


def turned_scans(name: str, samples: Sequence[Sample]) -> Row:
    """Simple leaves, each turned at random. The stalk is taken to have been at the bottom; a few have none."""
    rng, upward = np.random.default_rng(0), []
    for sample in (own for own in _known_scans(samples) if KIND_OF[str(own.label)] != "compound"):
        pixels, degrees = read_picture(sample.path).pixels, rng.uniform(0, 360)
        turned = Image.fromarray(pixels).rotate(degrees, Image.BICUBIC, expand=True, fillcolor=sheet_colour(pixels))
        base, apex = _ends(_traits(largest_leaf(np.asarray(turned))))
        upward.append(((base - apex) * np.exp(1j * np.radians(degrees))).imag)
    right, empty = int((np.array(upward) > 0).sum()), int(np.isnan(upward).sum())
    counts = {"Scans": len(upward), "Right": right, "Swapped": len(upward) - right - empty, "Empty": empty}
    return {"Split": name, **counts, "%": 100 * right / len(upward)}


def kind_of(values: Mapping[str, float]) -> str | None:
    """None for a leaf between the kinds, or with an empty count that would decide."""
    teeth, lobes, leaflets = (values[name] for name in ("teeth", "lobes", "leaflets"))
    kinds = {
        "compound": leaflets >= 3,
        "lobed": lobes >= 3 and leaflets == 0,
        "toothed": teeth >= 8 and lobes == leaflets == 0,
        "entire": teeth <= 2 and lobes == leaflets == 0,
    }
    return next((kind for kind, holds in kinds.items() if holds), None)


def kinds_of_leaf(name: str, samples: Sequence[Sample]) -> list[Row]:
    found: dict[str, Counter[str | None]] = defaultdict(Counter)
    for sample in _known_scans(samples):
        values = _traits(largest_leaf(read_picture(sample.path).pixels))
        found[KIND_OF[str(sample.label)]][kind_of(values)] += 1
    return [
        {"Split": name, "Kind": kind, "Scans": own.total(), "Right": own[kind], "%": 100 * own[kind] / own.total()}
        for kind in KINDS
        if (own := found[kind])
    ]


if __name__ == "__main__":
    main()
