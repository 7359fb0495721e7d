"""Even samples, weights and folds, in which a plant's pictures stay together."""

from collections.abc import Hashable, Iterable

import numpy as np


def codes(keys: Iterable[Hashable]) -> np.ndarray:
    """Number the keys in order of appearance. Each ``None`` gets a number of its own."""
    seen: dict[Hashable, int] = {}
    return np.array([seen.setdefault(object() if key is None else key, len(seen)) for key in keys], np.int64)


def turn_in_group(groups: np.ndarray, priority: np.ndarray) -> np.ndarray:
    """Each row's place, from 0, among the rows of its group in order of ``priority``."""
    order = np.lexsort((priority, groups))
    turn = np.empty(len(groups), np.int64)
    turn[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return turn


def even_sample(classes: np.ndarray, plants: np.ndarray, most: int, rng: np.random.Generator) -> np.ndarray:
    """Up to ``most`` ascending rows, taken from each class in turn, and within a class from each plant in turn."""
    chance = rng.random(len(classes))
    turn = turn_in_group(classes, turn_in_group(plants, chance) + chance)
    return np.sort(np.argsort(turn + chance)[:most])


def counts_as_by_plant(with_plant: int, pictures: int) -> bool:
    """A picture without a plant stands alone, so a few named plants do not make a figure one by plant."""
    return 2 * with_plant > pictures


def picture_weights(plants: np.ndarray) -> np.ndarray:
    """Pictures of one plant are alike, so n of them count as the square root of n."""
    return np.bincount(plants)[plants] ** -0.5


def plant_folds(classes: np.ndarray, plants: np.ndarray, folds: int, rng: np.random.Generator) -> np.ndarray:
    """Each row's fold. Every class's plants are dealt out evenly; a plant goes with the class of its first row."""
    _, first, plant = np.unique(plants, return_index=True, return_inverse=True)
    dealt = np.empty(len(first), np.int64)
    dealt[np.lexsort((rng.random(len(first)), classes[first]))] = np.arange(len(first)) % folds
    return dealt[plant]


def can_be_scored(classes: np.ndarray, fold: np.ndarray) -> np.ndarray:
    """Whether each row's class also has rows in another fold."""
    counts = np.zeros((classes.max() + 1, fold.max() + 1), np.int64)
    np.add.at(counts, (classes, fold), 1)
    return counts[classes, fold] < counts.sum(axis=1)[classes]
