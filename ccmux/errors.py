"""Errors that are meant for the user."""


class CcmuxError(Exception):
    """What is wrong, and what to do about it."""

    exit_code = 1

    def __init__(self, problem: str, fix: str = "") -> None:
        super().__init__(problem, fix)
        self.problem = problem
        self.fix = fix

    def __str__(self) -> str:
        return f"{self.problem}\n  {self.fix}" if self.fix else self.problem


class BadInput(CcmuxError):
    """The request can never work as it is written."""

    exit_code = 2


class NotFound(CcmuxError):
    """No session, project, conversation or other thing has that name."""


class Taken(CcmuxError):
    """The name, branch or folder is in use."""
