"""The decorator for compiled functions."""

import hashlib
import logging
import re
import sys
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, cast

import numba
import platformdirs
from numba.core.caching import CompileResultCacheImpl, FunctionCache
from numba.core.runtime import rtsys

compilations = logging.getLogger("landecho.kernel")
compilations.setLevel(logging.INFO)
compilations.propagate = False


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function on first use, cache it on disk, and run it without the interpreter lock."""
    return _compiled(function)


def kernel_fused[Function: Callable[..., Any]](function: Function) -> Function:
    """A kernel that may multiply and add in one step, which is faster and changes the last bit."""
    return _compiled(function, fastmath={"contract"})


def kernel_in_place[Function: Callable[..., Any]](function: Function) -> Function:
    """A kernel that neither makes nor returns an array. Numba then counts no references to those that it is given."""
    return _compiled(function, _nrt=False)


def _compiled[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    compiled: Any = numba.njit(nogil=True, error_model="numpy", forceinline=True, **options)(function)
    if not numba.config.DISABLE_JIT and (folder := _cache_folder(function.__module__)):  # type: ignore[attr-defined]
        compiled._cache = _KernelCache(function, folder)
    return cast(Function, compiled)


class _LeanEntries(CompileResultCacheImpl):
    def reduce(self, cres: Any) -> Any:
        # Loading a callee's environment imports its module, and with some of Numba's that is SciPy too.
        *parts, environments = super().reduce(cres)
        return *parts, tuple(each for each in environments if each.consts)


class _KernelCache(FunctionCache):
    _impl_class = _LeanEntries

    def __init__(self, function: Callable[..., Any], folder: Path) -> None:
        settings = vars(numba.config)
        users_folder, settings["CACHE_DIR"] = settings["CACHE_DIR"], str(folder)
        try:
            super().__init__(function)
        finally:
            settings["CACHE_DIR"] = users_folder

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # Numba would import its whole compiler here, which takes 0.3 s. Cached code needs only the runtime.
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            if loaded := self._load_overload(sig, target_context):
                return loaded
        compilations.info("compiling")
        return None


@cache
def _digest(module: str) -> str:
    """Of a module and all that it imports from Landecho, as Numba misses changes in a callee's file."""
    source = Path(str(sys.modules[module].__file__)).read_text("utf-8")
    imported = re.findall(r"^from (landecho[\w.]*) import", source, re.MULTILINE)
    return hashlib.sha256("".join([source, *map(_digest, imported)]).encode()).hexdigest()[:16]


@cache
def _cache_folder(module: str) -> Path | None:
    root = Path(vars(numba.config)["CACHE_DIR"] or platformdirs.user_cache_dir("landecho"))
    folder = root / "kernels" / _digest(module)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return None
    return folder
