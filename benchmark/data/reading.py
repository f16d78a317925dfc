"""Reads many files on all cores, with few of them in memory at a time."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress

from benchmark.api.folders import File
from benchmark.data.meter import Meter
from benchmark.errors import InputError
from benchmark.training.hardware import cores

MOST_THREADS = 32
FILES_A_TASK = 32
BYTES_A_TASK = 8 << 20

Task = list[tuple[int, bytes | None]]


def for_each_content(
    files: Sequence[File],
    rows: Iterable[int],
    handle: Callable[[int, bytes], None],
    description: str,
) -> list[str]:
    """Call `handle(row, content)` in threads. Returns every `InputError` that came of it."""
    order = sorted(rows, key=lambda row: files[row].store.position(files[row].path))
    problems: dict[int, str] = {}

    def work(task: Task) -> int:
        for row, content in task:
            try:
                handle(row, files[row].read() if content is None else content)
            except InputError as error:
                problems[row] = str(error)
        return len(task)

    threads = min(cores(), MOST_THREADS)
    pending: deque[Future[int]] = deque()
    pool = ThreadPoolExecutor(threads)
    try:
        with Meter(description, len(order)) as meter:
            for task in _tasks(files, order):
                pending.append(pool.submit(work, task))
                if len(pending) > 2 * threads:
                    meter.update(pending.popleft().result())
            for future in pending:
                meter.update(future.result())
    finally:
        pool.shutdown(cancel_futures=True)
    return [problems[row] for row in sorted(problems)]


def _tasks(files: Sequence[File], order: list[int]) -> Iterator[Task]:
    """An archive's files are read here, in order. Those on disk are left to the threads."""
    task: Task = []
    held = 0
    for row in order:
        content = None
        if files[row].store.sequential:
            with suppress(InputError):  # The thread will meet it again, and report it.
                content = files[row].read()
        task.append((row, content))
        held += len(content or b"")
        if len(task) == FILES_A_TASK or held > BYTES_A_TASK:
            yield task
            task, held = [], 0
    yield task
