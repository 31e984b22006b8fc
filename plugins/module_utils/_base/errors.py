"""The errors that users read. Anything else that escapes is a bug."""

from __future__ import annotations

import difflib
import errno
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

NO_ROOM = (errno.ENOSPC, errno.EDQUOT)
Warn = Callable[[str], None]


class Failure(Exception):
    """Its message names a cause and any remedy. `result` is added to the failed task's result.

    `log` is what a program wrote. It is shown after the message, also of a Failure that is raised from this one.
    """

    def __init__(self, message: str, log: str = "", /, **result: Any) -> None:
        super().__init__(message)
        self.log, self.result = log, result


class InvalidInput(Failure):
    """One or more problems with what the user gave, reported together."""

    def __init__(self, *problems: str) -> None:
        listed = f"{len(problems)} problems:\n" + "\n".join(f"- {problem}" for problem in problems)
        super().__init__(problems[0] if len(problems) == 1 else listed)
        self.problems = problems


class Problems:
    """Collects problems, so that users learn of all of them in one run."""

    def __init__(self) -> None:
        self.found: list[str] = []

    def add(self, problem: str) -> None:
        if problem not in self.found:
            self.found.append(problem)

    @contextmanager
    def about(self, subject: str = "") -> Iterator[None]:
        """Records an InvalidInput raised in the block, under the name of the variable or option at fault."""
        try:
            yield
        except InvalidInput as error:
            for problem in error.problems:
                self.add(f"{subject}: {problem}" if subject else problem)

    def raise_if_any(self) -> None:
        if self.found:
            raise InvalidInput(*self.found)


@contextmanager
def about(subject: str) -> Iterator[None]:
    """Puts the name of the variable or option at fault before an InvalidInput that the block raises."""
    problems = Problems()
    with problems.about(subject):
        yield
    problems.raise_if_any()


def explained(error: OSError) -> str:
    """Returns the system's message, with a remedy for a full disk or missing rights."""
    if error.errno in NO_ROOM:
        return f"{error}; free some space on that disk, and run again"
    if error.errno in (errno.EACCES, errno.EPERM) and os.geteuid() != 0:
        return f"{error}; the task does not run as root, so give its play or role `become: true`"
    return str(error)


def suggestion(name: str, known: Iterable[str]) -> str:
    """Returns a "did you mean" ending for a message, or "" if no known name is close."""
    by_lower_case = {candidate.lower(): candidate for candidate in known}
    nearest = difflib.get_close_matches(name.lower(), by_lower_case, n=1)
    return f"; did you mean {by_lower_case[nearest[0]]}?" if nearest else ""


def some(names: Sequence[str], most: int = 5) -> str:
    return ", ".join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
