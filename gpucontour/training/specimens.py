"""The training pictures that a model remembers, for ``similar``."""

import os
from collections.abc import Sequence
from itertools import takewhile
from pathlib import Path

import numpy as np

from gpucontour.classify.fitting import Labels, Rows
from gpucontour.classify.sampling import codes, turn_in_group
from gpucontour.classify.tree import BACKGROUND, ORGAN, Tree
from gpucontour.data.pictures import PictureSource, is_file
from gpucontour.data.samples import normal_name
from gpucontour.model import Specimens

# Specimens kept of each species, and in all, unless that leaves a species without one.
SPECIMENS_EACH, SPECIMENS_IN_ALL = 30, 6000


def choose_specimens(
    sources: Sequence[PictureSource], labels: Labels, trees: Sequence[tuple[Tree, Rows]], largest: np.ndarray
) -> Specimens:
    """A species' specimens are taken from each of its plants in turn. ``largest`` is each picture's row of vectors.

    ``trees`` holds the contours' tree and any network's, each with its vectors.
    """
    tree = trees[0][0]
    classes = np.searchsorted(np.array(tree.classes, object), np.array(labels.species, object))
    each = max(min(SPECIMENS_EACH, SPECIMENS_IN_ALL // len(tree.classes)), 1)
    plants = codes(labels.plants or [])
    chosen = np.flatnonzero(turn_in_group(classes, turn_in_group(plants, plants)) < each)
    parts = np.array_split(largest[chosen], 8)
    projected = np.block([[own.project_on_host(vectors[part]) for own, vectors in trees] for part in parts])
    routes = {BACKGROUND: labels.backgrounds, ORGAN: labels.organs}
    given: dict[str, Sequence[str | None]] = {
        level: [own[at] for at in chosen.tolist()] for level, own in routes.items() if own
    }
    node = tree.likeliest_nodes(projected, given)
    paths = relative_paths(sources, labels.species, chosen.tolist())
    return Specimens(paths, classes[chosen].astype(np.int32), projected.astype(np.float16), node.astype(np.int32))


def relative_paths(sources: Sequence[PictureSource], species: Sequence[str], chosen: Sequence[int]) -> tuple[str, ...]:
    """A model is passed on, so it keeps no more of a path than lies below the folder that holds all pictures."""
    files = {at: Path(source).absolute() for at, source in enumerate(sources) if is_file(source)}
    folders = {Path(os.path.normpath(folder)).parts for folder in {path.parent for path in files.values()}}
    shared = len(list(takewhile(lambda names: len(set(names)) == 1, zip(*folders, strict=False))))
    parts = {at: Path(os.path.normpath(files[at])).parts for at in chosen if at in files}
    in_class_folders = all(normal_name(names[shared]) == species[at] for at, names in parts.items())
    # Pictures from unrelated places share little but the root, and their paths would be as good as absolute.
    kept = {at: names[shared:] if shared > 2 or in_class_folders else names[1:][-2:] for at, names in parts.items()}
    return tuple("/".join(kept.get(at, ())) for at in chosen)
