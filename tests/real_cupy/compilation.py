"""Whatever CuPy would compile, handed to NVRTC in other processes while the calls go on."""

import multiprocessing
import re

from cupy.cuda import compiler, function
from joblib import cpu_count

_compile = compiler._compile_module_with_cache


def _complaint(source, options, settings):
    try:
        _compile(source, options, **settings)
    except Exception as error:
        kernels = re.findall(r"^(?:.*__global__ void|KERNEL) (\w+)\(", source, re.MULTILINE)
        return f"{', '.join(kernels)}: NVRTC refuses it: {str(error)[:2000]}"
    return None


class Compilations:
    """Make it before any thread is started: its workers are forked, so that they too need no driver."""

    def __init__(self):
        self._workers = multiprocessing.get_context("fork").Pool(cpu_count())
        self.started = {}
        compiler._compile_module_with_cache = self._start

    def close(self):
        self._workers.terminate()

    def _start(self, source, options=(), log_stream=None, **settings):
        if (source, options) not in self.started:
            self.started[source, options] = self._workers.apply_async(_complaint, (source, options, settings))
        module = function.Module()
        module.load(b"")
        module._set_mapping({name: name for name in settings.get("name_expressions") or ()})
        return module

    def complaints(self):
        """Waits for them all."""
        return [text for result in self.started.values() if (text := result.get(600))]
