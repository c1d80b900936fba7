"""The decorator that compiles loops over arrays, and keeps their machine code on disk."""

import hashlib
import re
import signal
import threading
from collections.abc import Callable
from functools import cache, wraps
from pathlib import Path
from typing import Any, cast, get_origin

lazy import numba

_PACKAGE = Path(__file__).parent
_IMPORT = re.compile(rb"^from ete_netreg\.([\w.]+) import", re.MULTILINE)


def kernel[Function: Callable[..., object]](function: Function, *, fuse: bool = False) -> Function:
    """Compile `function` on its first call.

    `fuse` allows fused multiply-add, and no other shortcut: NaN and infinity stay exact.
    """
    # numba checks only the kernel's own file, though imported constants and kernels are compiled
    # in too. It files the code under the function's name, so that name carries their digest.
    function.__qualname__ += f"_{_digest(Path(function.__code__.co_filename)).hex()[:12]}"
    options = {"error_model": "numpy", "no_cfunc_wrapper": True, "fastmath": fuse and {"contract"}}
    try:
        compiled = numba.njit(function, cache=True, **options)
    except RuntimeError:  # Neither the install nor the user's cache folder is writable.
        compiled = numba.njit(function, **options)
    # Ctrl-C in one of the compiler's callbacks is lost, and the machine code with it.
    compiled.compile = _holding_ctrl_c(compiled.compile)
    if get_origin(function.__annotations__.get("return")) is not tuple:
        return compiled
    guarded = _interruptible(compiled)
    # This lets other kernels call it.
    numba.extending.overload(guarded, options, strict=False)(lambda *args, **kwargs: function)
    return cast(Function, guarded)


def _interruptible(compiled: Callable[..., Any]) -> Callable[..., Any]:
    """numba runs Python code to hand back each array, and within a tuple overlooks Ctrl-C there.

    The first call would lose it. Later ones, which holding would slow, make it a SystemError.
    """
    run = _holding_ctrl_c(compiled)

    @wraps(compiled, updated=())
    def call(*args: Any, **kwargs: Any) -> Any:
        nonlocal run
        try:
            result = run(*args, **kwargs)
        except SystemError as error:
            cause: BaseException = error
            while isinstance(cause, SystemError) and cause.__cause__:
                cause = cause.__cause__
            raise cause from None
        run = compiled
        return result

    return call


def _holding_ctrl_c(function: Callable[..., Any]) -> Callable[..., Any]:
    """`function`, with Ctrl-C put off until it returns."""

    def call(*args: Any, **kwargs: Any) -> Any:
        handler = signal.getsignal(signal.SIGINT)
        if not callable(handler) or threading.current_thread() is not threading.main_thread():
            return function(*args, **kwargs)
        held = []
        signal.signal(signal.SIGINT, lambda *details: held.append(details))
        try:
            return function(*args, **kwargs)
        finally:
            signal.signal(signal.SIGINT, handler)
            if held:
                handler(*held[0])

    return call


@cache
def _digest(file: Path) -> bytes:
    """Of a source file, and of all the package's files that it imports, at any remove."""
    source = file.read_bytes()
    modules = (_PACKAGE.joinpath(*name.decode().split(".")) for name in _IMPORT.findall(source))
    imported = b"".join(_digest(module.with_suffix(".py")) for module in modules)
    return hashlib.sha256(source + imported).digest()
