"""Connected regions of a whole stack, labelled by CuPy and summed by our kernel."""

import cupy
import numpy as np
from cupyx.scipy.ndimage import label

from gpucontour.backends.gpu.launcher import countable, launch
from gpucontour.backends.protocol import Array, Regions, RegionSum

# The four neighbours within one picture of the stack.
_NEIGHBOURS = np.pad(np.array([[[0, 1, 0], [1, 1, 1], [0, 1, 0]]], bool), ((1, 1), (0, 0), (0, 0)))


def label_and_sum(masks: Array, values: Array) -> Regions:
    pictures, height, width = masks.shape
    countable(masks.size)
    labels, count = label(masks, _NEIGHBOURS)
    sums = cupy.zeros((count + 1, len(RegionSum) + len(values)), np.int64)
    launch("regions.sum_regions", pictures, width, pictures, height, width, labels, len(values), values, sums)
    return Regions(labels, sums)
