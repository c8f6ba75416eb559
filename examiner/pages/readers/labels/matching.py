"""Match the file names in a label sheet to files, which may have been moved since the sheet was made."""

import logging
import os
import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path

from examiner.pages.discovery import PAGE_SUFFIXES
from examiner.pages.names import decode_file_name, normalize_name
from examiner.pages.readers.labels.directories import is_category_name
from examiner.pages.readers.labels.rows import LabelRow

type Parts = tuple[str, ...]  # case-folded path components, without a drive

_ABSOLUTE_PATH = re.compile(r"[\\/]|(~|[A-Za-z]+:)[\\/]")

_logger = logging.getLogger(__name__)


class FileMatcher:
    """Finds the files that a row names. A row's directories may differ from a file's only in their root."""

    def __init__(self, files: list[Path], rows: list[LabelRow]) -> None:
        self._parts = {file: _split_file_path(file) for file in files}
        self._file_root = _get_common_directory(self._parts.values())
        self._writers = {row.writer.casefold() for row in rows if row.writer}
        self._files_by_suffix: dict[Parts, list[Path]] = defaultdict(list)
        self._expanded_suffixes: set[Parts] = set()
        self._rooted_files: dict[Parts, list[Path]] = {}
        for file, parts in self._parts.items():
            for name in {parts[-1], _strip_extension(parts[-1])}:
                self._files_by_suffix[name,].append(file)
        # A column headed "folder" may hold archival references, such as "Folder 12".
        directory_names = {name for parts in self._parts.values() for name in parts[:-1]}
        self._has_directory_column = any(
            directory_names.intersection(_split_normalized_path(row.directory)[-1:]) for row in rows
        )
        row_parts = defaultdict(list)
        for name in map(self.get_row_path, rows):
            parts = _split_normalized_path(name)
            if len(parts) > 1:
                row_parts[_is_absolute(name)].append(parts)
        self._sheet_roots = {is_absolute: _get_common_directory(group) for is_absolute, group in row_parts.items()}
        _logger.debug(
            "Matching %d rows to %d files; directory column: %s", len(rows), len(files), self._has_directory_column
        )

    def get_row_path(self, row: LabelRow) -> str:
        """Return the file name of `row`, preceded by its directory cell if that column names real directories."""
        if self._has_directory_column and row.directory and len(_split_normalized_path(row.file_name)) == 1:
            return f"{row.directory}/{row.file_name}"
        return row.file_name

    def has_file_name(self, row: LabelRow) -> bool:
        """Return whether any file, in whichever directory, has the name that `row` gives."""
        return any(
            (_strip_extension(name),) in self._files_by_suffix for name in _split_normalized_path(row.file_name)[-1:]
        )

    def match_row(self, row: LabelRow) -> list[Path]:
        """Return the files that fit `row` best, by name or else by stem. More than one means it is ambiguous."""
        row_path = self.get_row_path(row)
        parts = _split_normalized_path(row_path) or (row_path,)
        for name in (parts[-1], _strip_extension(parts[-1])):
            suffix = self._find_longest_suffix((*parts[:-1], name))
            files = self._files_by_suffix.get(suffix, [])
            if len(suffix) < len(parts) and row.writer.casefold() not in suffix[:-1]:
                files = [file for file in self._get_rooted_files(suffix) if self._is_moved(row_path, file, suffix)]
            if files:
                return files
        return []

    def _find_longest_suffix(self, parts: Parts) -> Parts:
        """Return the longest suffix of `parts` that ends a file's path. The index grows a level on first use."""
        suffix = parts[-1:]
        for name in reversed(parts[:-1]):
            if suffix not in self._expanded_suffixes:
                self._expanded_suffixes.add(suffix)
                for file in self._files_by_suffix.get(suffix, []):
                    if len(self._parts[file]) > len(suffix):
                        self._files_by_suffix[self._parts[file][-len(suffix) - 1], *suffix].append(file)
            if (name, *suffix) not in self._files_by_suffix:
                break
            suffix = (name, *suffix)
        return suffix

    def _get_rooted_files(self, suffix: Parts) -> list[Path]:
        """Return the files whose path is `suffix` below a directory that contains all the files."""
        if suffix not in self._rooted_files:
            max_length = len(self._file_root) + len(suffix)
            files = self._files_by_suffix.get(suffix, [])
            self._rooted_files[suffix] = [file for file in files if len(self._parts[file]) <= max_length]
        return self._rooted_files[suffix]

    def _is_moved(self, row_path: str, file: Path, suffix: Parts) -> bool:
        """Return whether what precedes `suffix` in `row_path` is a former root, and not another directory."""
        old_root = _split_normalized_path(row_path)[: -len(suffix)]
        new_root = self._parts[file][: -len(suffix)]
        is_absolute = _is_absolute(row_path)
        if len(old_root) > len(self._sheet_roots[is_absolute]):
            return False
        if self._writers.intersection(old_root[-1:] + new_root[-1:]):
            return False
        if not all(map(is_category_name, suffix[:-1])):
            return True
        # No distinctive directory is shared. A root that has one writer could be that writer's directory.
        are_siblings = old_root[:-1] == new_root[:-1]
        return is_absolute and not are_siblings and len(self._writers) > 1


def find_context_files(files: list[Path]) -> tuple[list[Path], dict[Path, list[Path]]]:
    """Return the few of `files` that must be present for one file to be matched as it is among all of them.

    Returns:
        Two files whose common directory is that of all `files`; and for each file, those of equal name or stem
        that share the most trailing directories with it.
    """
    parts = {file: _split_file_path(file) for file in files}
    same_name_files = defaultdict(list)
    for get_name in (str, _strip_extension):
        keys = {file: (get_name(parts[file][-1]), *reversed(parts[file][:-1])) for file in files}
        ordered_files = sorted(files, key=keys.__getitem__)
        for first, second in pairwise(ordered_files):
            if keys[first][0] == keys[second][0]:
                same_name_files[first].append(second)
                same_name_files[second].append(first)
    return [min(files, key=parts.__getitem__), max(files, key=parts.__getitem__)], same_name_files


def _is_absolute(path: str) -> bool:
    return bool(_ABSOLUTE_PATH.match(path))


def _split_normalized_path(path: str) -> Parts:
    """Return the casefolded components of `path`, without drive, empty and dot-only components."""
    parts = (part.strip() for part in re.split(r"[\\/]", normalize_name(path).casefold()))
    return tuple(part for part in parts if part.strip(".") and not part.endswith(":"))


def _split_file_path(file: Path) -> Parts:
    return _split_normalized_path(decode_file_name(os.path.abspath(file))) or ("",)  # noqa: PTH100 (resolve would follow links)


def _strip_extension(name: str) -> str:
    return name.rpartition(".")[0] if name.endswith(tuple(PAGE_SUFFIXES)) else name


def _get_common_directory(paths: Iterable[Parts]) -> Parts:
    return tuple(os.path.commonprefix([parts[:-1] for parts in paths]))  # noqa: RUF071 (of tuples)
