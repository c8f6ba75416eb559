"""Check a collection against its audit log and its checksums, without changing it."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from examiner.core.errors import UnreadableFileError
from examiner.core.parallel import map_parallel
from examiner.core.progress import Progress
from examiner.pages.discovery import compute_sha256
from examiner.pages.source import get_change_signature
from examiner.store import audit
from examiner.store.audit_replay import find_audit_problems
from examiner.store.catalog import CorruptCatalogError
from examiner.store.collection import Collection
from examiner.store.originals import ORIGINAL_DIRECTORY_NAME, StoredOriginal
from examiner.store.unlisted import find_unlisted_originals, find_unlisted_segments

_logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Verification:
    """The result of `verify`."""

    problems: list[str]  # sentences for the user
    records: int  # the number of audit records checked
    originals: int  # the number of originals checked
    segments: int  # the number of segments checked
    head: str  # the newest audit record's hash; a copy kept elsewhere reveals a rewritten log
    pending_originals: int = 0  # the number of files copied by an `add` that has not finished

    @property
    def summary(self) -> str:
        counts = f"{self.records:,} log records, {self.originals:,} originals and {self.segments:,} segments"
        outcome = f"{len(self.problems)} problem(s)" if self.problems else "all are intact"
        summary = f"{counts} were checked: {outcome}. The log ends with {self.head}."
        if self.pending_originals:
            summary += (
                f" An add that has not finished has copied {self.pending_originals:,} more file(s):"
                " run it again, or run 'examiner recover'."
            )
        return summary


@dataclass(frozen=True)
class _ListedFile:
    """An original or a segment, as the catalog lists it."""

    location: str  # a file name, or the URI of an original that was left in place
    sha256: str
    description: str  # the subject of a sentence about it
    is_segment: bool = False
    is_copied: bool = True


def verify(collection: Collection, progress: Progress | None = None) -> Verification:
    """Check the catalog's structure, replay the audit log, hash every listed file, and look for unlisted files."""
    with collection.catalog.read_transaction() as connection:
        check_results = connection.execute("PRAGMA quick_check")
        problems = [f"The catalogue is damaged: {line}" for (line,) in check_results if line != "ok"]
        if problems:
            problems.append(str(CorruptCatalogError(collection.folder)))
        problems += find_audit_problems(connection)
        record_count = audit.count_records(connection)
        head_hash = audit.get_head_hash(connection)
    files = _list_files(collection)
    problems += _find_file_problems(collection, files, progress or Progress())
    unlisted_originals = find_unlisted_originals(collection)
    pending_count = sum(original.is_pending for original in unlisted_originals)
    problems += _describe_unlisted_files(collection, len(unlisted_originals) - pending_count)
    segment_count = sum(file.is_segment for file in files)
    _logger.info("Verified %d audit records and %d files: %d problems", record_count, len(files), len(problems))
    return Verification(
        problems=problems,
        records=record_count,
        originals=len(files) - segment_count,
        segments=segment_count,
        head=head_hash,
        pending_originals=pending_count,
    )


def _list_files(collection: Collection) -> list[_ListedFile]:
    """Return the originals that have pages, then the segments."""
    query = "SELECT location, sha256, min(name), copied FROM originals JOIN pages USING (sha256) GROUP BY sha256"
    with collection.catalog.read_transaction() as connection:
        files = [
            _ListedFile(location, sha256, f"The original of {file_name}", is_copied=bool(is_copied))
            for location, sha256, file_name, is_copied in connection.execute(query)
        ]
        files += [
            _ListedFile(file_name, sha256, "A segment", is_segment=True)
            for file_name, sha256 in connection.execute("SELECT file, sha256 FROM segments")
        ]
    return files


def _find_file_problems(collection: Collection, files: list[_ListedFile], progress: Progress) -> list[str]:
    """Hash `files` in parallel, and return a sentence for each that is not intact."""
    results = progress.track("Checking files", map_parallel(partial(_check_file, collection), files), len(files))
    problem_by_file = dict(zip(files, results, strict=True))
    still_listed_files = set(_list_files(collection))  # another process may have compacted or deleted some meanwhile
    return [
        f"{file.description} {problem}."
        for file, problem in problem_by_file.items()
        if problem and file in still_listed_files
    ]


def _check_file(collection: Collection, file: _ListedFile) -> str | None:
    """Hash `file`, bypassing the cache. Return what is wrong with it, as the predicate of a sentence, or None."""
    if file.is_segment:
        path = collection.features.get_segment_path(file.location)
        remedy = ". It will be made again when needed"
    else:
        remedy = ""
        try:
            path = StoredOriginal(file.sha256, file.location, file.is_copied).resolve_path(collection.folder)
        except UnreadableFileError as error:
            return f"cannot be checked: {error}. Find it with 'examiner relocate'"
    try:
        get_change_signature(path)  # raises OSError, which distinguishes a missing file from an unreadable one
        return None if compute_sha256(path) == file.sha256 else f"has been altered or damaged ({path}){remedy}"
    except FileNotFoundError, NotADirectoryError:
        return f"is missing ({path}){remedy}"
    except OSError as error:
        return f"cannot be read: {UnreadableFileError.from_os_error(error)} ({path})"
    except UnreadableFileError as error:
        return f"cannot be read: {error} ({path})"


def _describe_unlisted_files(collection: Collection, unlisted_original_count: int) -> Iterator[str]:
    """Yield one problem if there are unlisted originals or, failing that, unlisted segments."""
    command = f'examiner recover "{collection.folder}"'
    if unlisted_original_count:
        yield (
            f"The catalogue does not list {unlisted_original_count:,} original(s) in "
            f"{collection.folder / ORIGINAL_DIRECTORY_NAME}. "
            f"It may be an older copy. They are kept; to take them in as unlabelled pages, run: {command}"
        )
    elif segment_paths := find_unlisted_segments(collection):
        yield (
            f"The catalogue does not list {len(segment_paths):,} segment(s). It may be an older copy, which lacks "
            f"later labels and pages. Add again any files that were added in place since then, and run: {command}"
        )
