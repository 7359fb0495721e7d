"""Types for an array on a backend's device, and for the module ``xp`` that makes one. ``arrays.pyi`` spells them out.

At run time a ``DeviceArray`` is NumPy's or CuPy's own array. To the type checker it is neither, so passing one to host
code, or a host array to device code, which would run on the CPU and fail on a GPU, is an error on any machine.
"""

from typing import Any

DeviceArray = ArrayModule = Any
