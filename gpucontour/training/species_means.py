"""Each species' mean image vector, so that ``explain`` can take its shares from midway between two of them."""

import numpy as np

from gpucontour.classify.fitting import Labels, Rows
from gpucontour.classify.sampling import picture_weights
from gpucontour.classify.tree import BACKGROUND, ORGAN, SPECIES, Node, Tree
from gpucontour.data.samples import SHEET

ROWS_AT_ONCE = 512


def species_means(tree: Tree, vectors: Rows, labels: Labels, groups: np.ndarray) -> dict[int, np.ndarray]:
    """``Model.species_means``, from what ``fit_tree`` was given. Rows are weighed as they are for a node's centres."""
    unknown = [None] * len(labels.species)
    species = np.array(labels.species, object)
    routes = {
        level: np.array(unknown if answers is None else answers, object)
        for level, answers in ((BACKGROUND, labels.backgrounds), (ORGAN, labels.organs))
    }
    means = {}
    for index, node in enumerate(tree.nodes):
        if node.level == SPECIES:
            own = np.ones(len(species), bool)
            for level, label in node.route.items():
                own &= (routes[level] == label) | np.equal(routes[level], np.array(None))
            has_borrowed = node.choices.pictures > own.sum()
            rows = np.flatnonzero(own | (routes[BACKGROUND] == SHEET) if has_borrowed else own)
            classes = np.searchsorted(np.array(node.labels, object), species[rows])
            means[index] = _node_means(node, vectors, rows, classes, picture_weights(groups[rows]), ~own[rows])
    return means


def _node_means(
    node: Node, vectors: Rows, rows: np.ndarray, classes: np.ndarray, weights: np.ndarray, borrowed: np.ndarray
) -> np.ndarray:
    """The node moved the rows that it borrowed from sheets, all by one step, to where its own rows lie."""
    count = len(node.labels)
    totals, of_borrowed = np.bincount(classes, weights, count), np.bincount(classes, weights * borrowed, count)
    sizes = np.zeros((count, 2))
    np.add.at(sizes, (classes, borrowed.astype(int)), 1)
    has_both = sizes.min(axis=1) > 0
    in_step = np.where(borrowed, -1, 1) * has_both[classes] / sizes[classes, borrowed.astype(int)]
    in_step, in_mean = (in_step / max(has_both.sum(), 1)).astype(np.float32), weights / totals[classes]

    means, step = np.zeros((count, len(node.mean)), np.float32), np.zeros_like(node.mean)
    for start in range(0, len(rows), ROWS_AT_ONCE):
        at = slice(start, start + ROWS_AT_ONCE)
        part, present = vectors[rows[at]], np.unique(classes[at])
        means[present] += ((classes[at] == present[:, None]) * in_mean[at]).astype(np.float32) @ part
        step += in_step[at] @ part
    means -= node.mean
    if borrowed.any():
        means += np.outer((of_borrowed / totals).astype(np.float32), step)
    return _on_centres(node, means).astype(np.float16)


def _on_centres(node: Node, means: np.ndarray) -> np.ndarray:
    """Each as much nearer to their middle, or further from it, as the node has put that species' centre."""
    middle, places = means.mean(axis=0), (node.mean + means) @ node.axes + node.offset
    squared_distances = np.square(places).sum(axis=1)
    factors = ((places * node.centres).sum(axis=1) + 1e-6) / (squared_distances + 1e-6)
    return middle + factors[:, None] * (means - middle)
