"""Sheets of several leaves, put together from scans of one."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from bench.robustness.changes import LEAF_BEYOND, sheet_colour, turned

PAPER = 245


def _cut_out(pixels: np.ndarray, rng: Generator) -> tuple[np.ndarray, np.ndarray]:
    """A scan turned by any angle and cropped, as the share of light that it returns, and its leaf's pixels."""
    pixels = turned(pixels, rng)
    sheet = np.array(sheet_colour(pixels), np.float32)
    leaf = np.linalg.norm(pixels - sheet, axis=2) > LEAF_BEYOND
    left, top, width, height = cv2.boundingRect(leaf.astype(np.uint8))
    box = np.s_[max(top - 3, 0) : top + height + 3, max(left - 3, 0) : left + width + 3]
    return np.minimum(pixels / np.maximum(sheet, 1), 1)[box], leaf[box]


def in_a_row(scans: Sequence[np.ndarray], rng: Generator, overlap: float | None = None) -> np.ndarray:
    """The leaves from left to right: well apart, or each pushed on until it covers ``overlap`` of itself in others."""
    leaves = [_cut_out(pixels, rng) for pixels in scans]
    margin = max(len(mask) for _, mask in leaves) // 8 + 8
    height = max(len(mask) for _, mask in leaves) + 3 * margin
    light = np.ones((height, sum(mask.shape[1] + margin for _, mask in leaves) + margin, 3), np.float32)
    taken, left = np.zeros(light.shape[:2], bool), margin
    for own, mask in leaves:
        top = (height - len(mask)) // 2 + int(rng.integers(-margin // 2, margin // 2))
        rows, width = slice(top, top + len(mask)), mask.shape[1]
        while (
            overlap is not None
            and left > margin
            and (taken[rows, left : left + width] & mask).sum() <= overlap * mask.sum()
        ):
            left -= 1
        under = light[rows, left : left + width]
        under[:] = np.where(mask[..., None], own, np.minimum(under, own))
        taken[rows, left : left + width] |= mask
        left += width + margin
    return np.rint(PAPER * light[:, : np.flatnonzero(taken.any(axis=0))[-1] + margin]).astype(np.uint8)


def in_a_grid(scan: np.ndarray, rows: int, columns: int, side: int) -> np.ndarray:
    """Copies of one scan, each in a cell of that side."""
    zoom = 0.85 * side / max(scan.shape)
    small = cv2.resize(scan, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA)
    cell = np.full((side, side, 3), sheet_colour(small), np.uint8)
    top, left = (side - small.shape[0]) // 2, (side - small.shape[1]) // 2
    cell[top : top + small.shape[0], left : left + small.shape[1]] = small
    return np.tile(cell, (rows, columns, 1))
