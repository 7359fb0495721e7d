import gc
import weakref

import numpy as np

from gpucontour.backends.residents import constant, resident


def test_an_array_goes_up_once_and_leaves_the_device_with_its_owner(emulated, counts):
    array = np.arange(4.0)
    counts.clear()
    copy = weakref.ref(resident(emulated.xp, array))
    assert resident(emulated.xp, array) is copy() and counts["uploads"] == 1
    assert resident(emulated.xp, array, np.square).get().tolist() == [0, 1, 4, 9]
    del array
    gc.collect()
    assert copy() is None


def test_a_constant_is_known_by_its_values_type_and_shape(emulated, counts):
    counts.clear()
    for array in (np.zeros(4, np.int32), np.zeros(4, np.int32), np.zeros(4, np.float32), np.zeros((2, 2), np.int32)):
        np.testing.assert_array_equal(constant(emulated.xp, array).get(), array, strict=True)
    assert counts["uploads"] == 3
