"""Long work: spread over joblib's workers, in order, with a progress bar."""

import sys
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import islice
from numbers import Integral
from typing import Any

lazy from joblib import Parallel, delayed, effective_n_jobs, wrap_non_picklable_objects
lazy from tqdm.auto import tqdm

from ete_netreg.errors import NetregError
from ete_netreg.spelling import IN_SHELL, speaking, worded

#: How many tasks each worker gets at a time, where results cannot be streamed.
_ROUND = 8


def run_tasks[Result](
    function: Callable[..., Result],
    tasks: Iterable[tuple[Any, ...]],
    *,
    total: int,
    n_jobs: int | None,
    title: str,
) -> Iterator[Result]:
    """Yield ``function(*task)`` for each task. `n_jobs` is as in joblib; so is the back end."""
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        name = worded("n_jobs", "--jobs")
        raise NetregError(f"{name} must be a number of workers, or -1 for all, not {n_jobs!r}.")
    results = _results((partial(_run, function, task, IN_SHELL.get()) for task in tasks), n_jobs)
    yield from progress(title, results, total)


def progress(title: str, items: Iterable[Any] | None = None, total: int | None = None) -> Any:
    """A bar that shows after a second, if someone is watching."""
    is_watched = sys.stderr is not None and (sys.stderr.isatty() or "ipykernel" in sys.modules)
    return tqdm(items, title, total, leave=False, delay=1, disable=not is_watched)


def _results[Result](calls: Iterator[Callable[[], Result]], n_jobs: int | None) -> Iterator[Result]:
    # Memory-mapped arguments would be read-only, for which numba compiles everything again.
    workers = partial(Parallel, n_jobs=n_jobs, max_nbytes=None)
    try:
        streaming = workers(return_as="generator")
    except ValueError:  # The back end, such as multiprocessing, returns only whole lists.
        pass
    else:
        yield from streaming(delayed(call)() for call in calls)
        return
    # In rounds, so that progress shows and checkpoints are saved.
    # Such a back end cannot pickle closures, hence the wrapping.
    with workers() as parallel:
        while some := list(islice(calls, _ROUND * effective_n_jobs(n_jobs))):
            yield from parallel(delayed(wrap_non_picklable_objects(call))() for call in some)


def _run[Result](function: Callable[..., Result], task: tuple[Any, ...], in_shell: bool) -> Result:
    with speaking(in_shell):  # A worker does not inherit it.
        return function(*task)
