"""Resolve the names that a user gives to the pages of a collection."""

import fnmatch
import os
import re
from collections import defaultdict
from collections.abc import Iterable

from examiner.core.errors import ExaminerError
from examiner.pages.names import normalize_name
from examiner.store.collection import Collection
from examiner.store.page_record import PageRecord, PageRole

_HASH_PREFIX = re.compile(r"[0-9a-fA-F]{8,64}")
_PAGE_SUFFIX = re.compile(r"(?P<file>.+):(?P<page>[0-9]{1,9})", re.DOTALL)
_MAX_LISTED_CHOICE_COUNT = 20
_LISTED_HASH_DIGIT_COUNT = 16


def select(
    collection: Collection, names: str | Iterable[str], role: PageRole = "known", *, patterns: bool = True
) -> list[PageRecord]:
    """Return the pages that `names` address. A single str is one name.

    A name is tried, in this order, as a file name, a trailing part of the file's path (`Ada/1.png`, with either
    slash), and a SHA-256 prefix of at least 8 digits. Each form may end in `:PAGE`. If none matches and `patterns` is
    true, `*` and `?` are wildcards. Square brackets are always literal.

    Raises:
        ExaminerError: A name matches no page, or a literal name matches several different files.
    """
    index = _PageIndex(collection.entries(role))
    record_by_id: dict[int, PageRecord] = {}
    if isinstance(names, str | os.PathLike):
        names = [names]
    for name in map(os.fspath, names):
        matches = index.find_literal(name)
        _check_unambiguous(name, matches)
        if not matches and patterns:
            matches = index.find_pattern(name)
        if not matches:
            raise ExaminerError(f"{collection.name} has no {role} page called {name}. Nothing was changed.")
        record_by_id.update((record.id, record) for record in matches)
    return list(record_by_id.values())


class _PageIndex:
    """Looks up page records by file name, path, hash prefix or wildcard pattern."""

    def __init__(self, records: list[PageRecord]) -> None:
        self._records = records
        self._records_by_name: dict[str, list[PageRecord]] = defaultdict(list)
        for record in records:
            self._records_by_name[_split_path(record.name)[-1]].append(record)

    def find_literal(self, name: str) -> list[PageRecord]:
        """Return the pages of the first form of `name`, in the order that `select` states, that has a match."""
        for find_records in (self._find_by_exact_name, self._find_by_path, self._find_by_hash):
            for file_name, page_number in _parse_name(name):
                if matches := _filter_by_page(find_records(file_name), page_number):
                    return matches
        return []

    def find_pattern(self, pattern: str) -> list[PageRecord]:
        """Return the pages whose path ends in a match of `pattern`, where only `*` and `?` are wildcards."""
        for file_pattern, page_number in _parse_name(pattern):
            components = _split_path(file_pattern.replace("[", "[[]"))
            records = [record for record in self._records if _matches_pattern(record, components)]
            if matches := _filter_by_page(records, page_number):
                return matches
        return []

    def _find_by_exact_name(self, name: str) -> list[PageRecord]:
        candidates = self._records_by_name.get(_split_path(name)[-1], [])
        return [record for record in candidates if name in (record.name, record.path)]

    def _find_by_path(self, path: str) -> list[PageRecord]:
        components = _split_path(path)
        candidates = self._records_by_name.get(components[-1], [])
        return [record for record in candidates if _split_path(record.path)[-len(components) :] == components]

    def _find_by_hash(self, prefix: str) -> list[PageRecord]:
        if not _HASH_PREFIX.fullmatch(prefix):
            return []
        return [record for record in self._records if record.sha256.startswith(prefix.lower())]


def _parse_name(name: str) -> list[tuple[str, int | None]]:
    """Return each interpretation of `name` as (file name, page number). A colon may be part of the file name."""
    if match := _PAGE_SUFFIX.fullmatch(name):
        return [(name, None), (match["file"], int(match["page"]))]
    return [(name, None)]


def _split_path(path: str) -> list[str]:
    """Return the normalized components of `path`. The first is empty if `path` starts with a slash."""
    return [normalize_name(component) for component in re.split(r"[/\\]+", path) if component != "."] or [""]


def _filter_by_page(records: list[PageRecord], page_number: int | None) -> list[PageRecord]:
    return [record for record in records if page_number in (None, record.number)]


def _matches_pattern(record: PageRecord, patterns: list[str]) -> bool:
    """Return whether the last components of `record.path` match `patterns`, one pattern per component."""
    components = _split_path(record.path)[-len(patterns) :]
    return len(components) == len(patterns) and all(map(fnmatch.fnmatchcase, components, patterns, strict=True))


def _check_unambiguous(name: str, matches: list[PageRecord]) -> None:
    """Raise `ExaminerError`, listing the choices, if `matches` come from files of different content."""
    path_by_hash = {record.sha256: record.path for record in matches}
    if len(path_by_hash) > 1:
        choices = [f"{path} (SHA-256 {sha256[:_LISTED_HASH_DIGIT_COUNT]})" for sha256, path in path_by_hash.items()]
        if len(choices) > _MAX_LISTED_CHOICE_COUNT:
            choices[_MAX_LISTED_CHOICE_COUNT:] = [f"and {len(choices) - _MAX_LISTED_CHOICE_COUNT:,} more"]
        raise ExaminerError(
            f"Several different files match {name}. Name one by its path or its SHA-256: {', '.join(choices)}."
        )
