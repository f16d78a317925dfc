"""The errors that a user is meant to read, and the wording that they share."""

import difflib
import traceback
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path


class InputError(ValueError):
    """Something the user gave is wrong. `bench` prints the message and exits with status 2."""


class MissingData(InputError):
    """A dataset's files are not on this machine."""


class Skip(Exception):
    """The cell would mean nothing. The message is the reason shown on the leaderboard."""


def unknown(what: str, name: str, valid: Iterable[str]) -> InputError:
    """The error for a misspelled `name`, with the nearest valid one."""
    choices = sorted(valid)
    if not choices:
        return InputError(f"unknown {what} {name!r}: there are none")
    (nearest,) = difflib.get_close_matches(name.lower(), choices, n=1, cutoff=0)
    return InputError(
        f"unknown {what} {name!r}. Did you mean {nearest!r}? Valid: {', '.join(choices)}"
    )


def all_of(problems: Sequence[str]) -> InputError:
    """One error for everything that is wrong, so that it can all be mended in one go."""
    if len(problems) == 1:
        return InputError(problems[0])
    return InputError("\n  ".join([f"{len(problems):,} problems:", *problems]))


@contextmanager
def writing_to(place: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"can't write to {place}: {error.strerror}") from None


def describe(error: BaseException, files: Collection[str]) -> str:
    """An exception in one line, with the last place in `files` that it passed through."""
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename in files]
    place = f" ({frames[-1].filename}, line {frames[-1].lineno})" if frames else ""
    return f"{type(error).__name__}: {error}{place}"
