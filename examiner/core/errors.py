"""Exceptions whose message is written for the user. Any other exception that escapes is a bug."""

from typing import Self


class ExaminerError(Exception):
    """An operation failed. The message gives the cause and the remedy."""

    exit_status = 2  # of the command line


class UnreadableFileError(ExaminerError):
    """One file cannot be used, and a batch continues without it. The message is a clause that follows the file name."""

    @classmethod
    def from_os_error(cls, error: OSError) -> Self:
        """Describe `error` without its errno and path."""
        if isinstance(error, FileNotFoundError):
            return cls("there is no such file")
        return cls(str(error.strerror).lower())


class NoWritingError(ExaminerError):
    """A page contains no handwriting that can be compared."""


class Cancelled(ExaminerError):
    """An operation stopped because `Progress.cancel` was called."""

    def __init__(self, message: str = "Cancelled. Work that was finished has been kept.") -> None:
        super().__init__(message)


class MissingExtraError(ExaminerError):
    """The feature `feature_name` requires the optional dependency group `extra_name`, which is not installed."""

    def __init__(self, feature_name: str, extra_name: str) -> None:
        super().__init__(
            f"{feature_name} needs the '{extra_name}' extra. Start Examiner with: uv run --extra {extra_name} examiner"
        )
