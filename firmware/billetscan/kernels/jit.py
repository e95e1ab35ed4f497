"""How kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from billetscan.imports import hidden
from billetscan.kernels.cache import KernelCache

with hidden("scipy.linalg"):  # or numba loads it, for a BLAS that no kernel calls
    import numba.np.arraymath

Function = TypeVar("Function", bound=Callable[..., Any])

# Casts for use inside kernels. To the type checker they make Python's own numbers.
single = cast(Callable[[Any], float], numba.float32)
index = cast(Callable[[Any], int], numba.int64)

_OPTIONS = {
    "error_model": "numpy",
    # Not `fastmath=True`: that folds `isnan` to false, and NaN is how a point is missing.
    "fastmath": {"contract", "nsz"},
}
_INLINED = {"forceinline": True, "no_cpython_wrapper": True, **_OPTIONS}


def kernel(signature: Any, brief: bool = False, allocates: bool = False) -> Callable[[Function], Function]:
    """Compile for exactly this signature at import, or load the code that an earlier import compiled.

    A `brief` kernel keeps the GIL, which would take longer to get back from another thread than its work.
    Unless it `allocates`, it counts no references: numba leaves such calls in loops, at thrice their time.
    """

    def compile_or_load(function: Function) -> Function:
        dispatcher = numba.njit(nogil=not brief, _nrt=allocates, **_OPTIONS)(function)
        dispatcher._cache = KernelCache(function)
        for each in signature if isinstance(signature, list) else [signature]:
            dispatcher.compile(each)
        dispatcher.disable_compile()
        return cast(Function, dispatcher)

    return compile_or_load


def subroutine(function: Function) -> Function:
    """A part of a kernel: compiled into its callers, and not called from Python. It cannot allocate."""
    return cast(Function, numba.njit(_nrt=False, **_INLINED)(function))


def allocating_subroutine(function: Function) -> Function:
    """Likewise, for a kernel that `allocates`."""
    return cast(Function, numba.njit(_nrt=True, **_INLINED)(function))
