"""Finding resized or re-encoded copies by their perceptual fingerprints, without comparing every pair."""

import numpy as np

# Between fingerprints of unit length. Copies mostly lie within a third of this, and different leaves beyond it.
MOST_DISTANCE = 0.1
# Where a frame or ruler outweighs the leaves, all pictures lie close together. So a copy must also be this many times
# nearer to its original than to the stored picture of this rank; the ranks between allow for copies among the stored.
_STANDING_OUT, _CROWD_RANK = 2.5, 4
# Each order sorts the stored by the sides of 63 random planes, and offers this many on either side of a picture.
_ORDERS, _REACH, _PLANES = 16, 3, 63
_PICTURES_AT_ONCE = 256


def find_copies(fingerprints: np.ndarray, stored: np.ndarray) -> np.ndarray:
    """For each row of `fingerprints`, the row of `stored` that it is a copy of, or -1.

    Both hold rows from `perceptual_fingerprint`. The cost is that of sorting, (n + m) log m.
    """
    originals = np.full(len(fingerprints), -1)
    usable = np.flatnonzero(stored.any(axis=1))
    if not len(usable):
        return originals
    asked, known = _unit(fingerprints), _unit(stored[usable])
    candidates = _candidates(asked, known)
    for start in range(0, len(asked), _PICTURES_AT_ONCE):
        part = slice(start, start + _PICTURES_AT_ONCE)
        own = np.sort(candidates[part], axis=1)
        distances = np.linalg.norm(known[own] - asked[part, None], axis=2)
        distances[:, 1:][own[:, 1:] == own[:, :-1]] = np.inf
        ranked = np.sort(distances, axis=1)
        nearest, crowd = ranked[:, 0], ranked[:, _CROWD_RANK - 1]
        best = own[np.arange(len(own)), distances.argmin(axis=1)]
        originals[part] = np.where((nearest <= MOST_DISTANCE) & (nearest * _STANDING_OUT <= crowd), usable[best], -1)
    return originals


def _unit(fingerprints: np.ndarray) -> np.ndarray:
    values = fingerprints.astype(np.float32)
    return values / np.maximum(np.linalg.norm(values, axis=1, keepdims=True), 1)


def _candidates(asked: np.ndarray, known: np.ndarray) -> np.ndarray:
    """(asked, candidate) rows of `known`. Near points share the first bits of most keys, and so sort side by side."""
    random, centre = np.random.default_rng(0), known.mean(axis=0)
    bits = 1 << np.arange(_PLANES)
    found = []
    for planes in random.standard_normal((_ORDERS, known.shape[1], _PLANES), np.float32):
        asked_keys, known_keys = ((points @ planes > centre @ planes) @ bits for points in (asked, known))
        order = np.argsort(known_keys, kind="stable").astype(np.int32)
        places = np.searchsorted(known_keys[order], asked_keys)[:, None] + np.arange(-_REACH, _REACH)
        found.append(order[np.clip(places, 0, len(order) - 1)])
    return np.hstack(found)
