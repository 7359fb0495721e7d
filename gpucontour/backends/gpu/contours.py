"""Ordering chains into contours by list ranking, with a fixed number of launches and one wait for the device."""

import cupy
from numpy import bool_, complex64, float32, int32, int64

from gpucontour.backends.arrays import DeviceArray
from gpucontour.backends.gpu.launcher import empty, launch, prefix_sums, total
from gpucontour.backends.protocol import Chains, Contours

# A round makes each window 16 times as long. A loop must fit twice in the last, so it may have 2**23 points: more
# than the two to a pixel of the largest tile that the settings allow.
JUMPS, ROUNDS = 15, 6


def _ranked(follower: DeviceArray) -> DeviceArray:
    """Each point's finished ``Window``: (points, 4) int32."""
    points = len(follower)
    leader = cupy.full(points, -1, int32)
    windows, wider = cupy.empty((points, 4), int32), cupy.empty((points, 4), int32)
    launch("trace.find_leaders", 1, points, points, follower, leader)
    launch("trace.start_windows", 1, points, points, leader, windows)
    for _ in range(ROUNDS):
        launch("trace.widen_windows", 1, points, points, JUMPS, windows, wider)
        windows, wider = wider, windows
    return windows


def trace(chains: Chains, min_length: float, min_peaks: DeviceArray) -> Contours:
    points = len(chains.follower)
    windows, sizes = _ranked(chains.follower), cupy.zeros(points, int32)
    launch("trace.size_paths", 1, points, points, chains.follower, windows, sizes)
    ends = prefix_sums(sizes)
    # A loop has two points or more, and takes one place more than it has points.
    _, path_contrast, walked = paths = empty(points + points // 2, complex64, float32, float32)
    launch(
        "trace.lay_paths", 1, points, points, chains.follower, windows, ends, chains.position, chains.contrast, *paths
    )

    tallies, limits = cupy.empty(points, int64), (float(min_length), min_peaks)
    launch(
        "trace.measure_paths", 1, points, points, windows, ends, chains.tile, *limits, path_contrast, walked, tallies
    )
    totals = prefix_sums(tallies)
    # A tally counts a contour in its high half and the contour's points in its low half.
    contours, spaced = divmod(total(totals), 1 << 32)
    (roots, closed, tile), offsets = empty(contours, int32, bool_, int32), cupy.zeros(contours + 1, int32)
    launch("trace.list_contours", 1, points, points, windows, chains.tile, totals, roots, offsets, closed, tile)
    position, contrast, owner = even = empty(spaced, complex64, float32, int32)
    launch("trace.space_evenly", 1, spaced, spaced, contours, roots, offsets, closed, ends, *paths, *even)
    return Contours(position, contrast, owner, offsets, closed, tile)
