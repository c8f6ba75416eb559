"""Infer each file's writer from the names of its directories."""

import logging
import os
import re
from pathlib import Path

from examiner.core.errors import ExaminerError
from examiner.pages.discovery import PAGE_SUFFIXES
from examiner.pages.names import decode_file_name, normalize_name

type Directory = tuple[str, ...]  # the components of an absolute path

# A directory name that consists of these words describes the material, not its writer.
_CATEGORY_WORD = re.compile(
    r"(non)?request(ed)?|collected|dictated|known|natural|normal|disguised|genuine|course|of|business|non"
    r"|(exemplar|specimen|sample|standard|reference|original|writing|signature|letter|note|document|doc)s?"
    r"|(scan|image|img|photo|picture|file|export|jpe?g|png|tiff?|pdf)s?|handwriting|scanned|pages|recto|verso"
)
# Above a writer's directory, these names partition the material. As the last directory they may be writer IDs.
_PARTITION_NAME = re.compile(r"(box|batch|session|set|part|day|visit)[ _-]?\d+|(19|20)\d\d([_-]\d\d){0,2}")
_SPLIT_NAMES = {"train", "training", "val", "validation", "test", "gallery", "query"}
_REMEDY = "Name the writers with a label sheet, or add one writer at a time by name."

_logger = logging.getLogger(__name__)


def is_category_name(name: str) -> bool:
    """Return whether a directory name, such as "Requested samples", describes material and not a writer."""
    return all(_CATEGORY_WORD.fullmatch(word) for word in re.split(r"[ _-]+", name.casefold()))


def infer_writers(files: list[Path], paths: list[Path]) -> dict[Path, str]:
    """Return the name of each file's nearest directory that is not a category, such as "requested".

    A file in the directory that contains all the writers' directories gets no writer.

    Args:
        files: The files that were found under `paths`.
        paths: The files and directories that the user named.

    Raises:
        ExaminerError: More than one level of directories could name the writers.
    """
    parents = {parent: _split_directory(parent) for parent in dict.fromkeys(file.parent for file in files)}
    writer_directories = {parent: _strip_categories(directory) for parent, directory in parents.items()}
    directories = list(dict.fromkeys(writer_directories.values()))
    if len(directories) == 1:
        _check_single_directory(directories[0], list(parents.values()), paths)
    page_directories = {writer_directories[file.parent] for file in files if file.suffix.lower() in PAGE_SUFFIXES}
    containers = _find_containers(directories, page_directories)
    _check_repeated_names([directory for directory in directories if directory not in containers])
    writers = {}
    for file in files:
        directory = writer_directories[file.parent]
        if directory and directory not in containers:
            writers[file] = directory[-1]
    _logger.debug("Inferred the writers of %d of %d files", len(writers), len(files))
    return writers


def _split_directory(path: Path) -> Directory:
    """Split `path` below its anchor. An archive counts as a directory, and `Ada.zip/Ada` as one."""
    names: list[str] = []
    for part in Path(os.path.abspath(path)).parts[1:]:  # noqa: PTH100 (resolve would follow links)
        name = normalize_name(re.sub(r"(?i)\.zip$", "", decode_file_name(part)))
        if name and names[-1:] != [name]:
            names.append(name)
    return tuple(names)


def _strip_categories(directory: Directory) -> Directory:
    """Remove the trailing components of `directory` that are category names."""
    while directory and is_category_name(directory[-1]):
        directory = directory[:-1]
    return directory


def _format_directory(directory: Directory) -> str:
    return "/".join(directory[-2:])


def _check_single_directory(directory: Directory, parents: list[Directory], paths: list[Path]) -> None:
    """Refuse a name from above `paths` that nothing confirms: `/home/alex/scans` is not by Alex."""
    if directory in parents:
        return
    if not directory or all(len(_split_directory(path)) > len(directory) for path in paths):
        raise ExaminerError(
            f"The folder name '{parents[0][-1]}' does not identify a writer. Add the writer's own folder, "
            "or give the writer's name."
        )


def _find_containers(directories: list[Directory], page_directories: set[Directory]) -> set[Directory]:
    """Return the directories that have files of their own, but contain writers' directories."""
    descendants = {directory[:length]: directory for directory in directories for length in range(len(directory))}
    containers = [directory for directory in directories if directory in descendants]
    for container in containers:
        is_root = len(directories) > 2 and all(directory[: len(container)] == container for directory in directories)
        if container and container in page_directories and not is_root:
            nested_directory = descendants[container]
            raise ExaminerError(
                f"The folder '{container[-1]}' has pages of its own and contains '{nested_directory[-1]}', "
                f"so either could be the writer of {_format_directory(nested_directory)}. {_REMEDY}"
            )
    return set(containers)


def _check_repeated_names(directories: list[Directory]) -> None:
    """Refuse two directories of one name, unless their paths differ only in categories and partitions."""
    first_by_name: dict[str, Directory] = {}
    for directory in filter(None, directories):
        first_directory = first_by_name.setdefault(directory[-1].casefold(), directory)
        if _get_identifying_names(first_directory) != _get_identifying_names(directory):
            common_length = len(os.path.commonprefix([first_directory, directory]))  # noqa: RUF071 (of tuples)
            first_path = "/".join(first_directory[common_length:])
            second_path = "/".join(directory[common_length:])
            raise ExaminerError(
                f"The folders {first_path} and {second_path} are both named '{directory[-1]}', "
                f"and could be one writer or two. {_REMEDY}"
            )


def _get_identifying_names(directory: Directory) -> list[str]:
    """Return the case-folded ancestors of `directory` that could distinguish two writers of its name."""
    names = [name.casefold() for name in directory[:-1] if not is_category_name(name)]
    names = [name for name in names if name not in _SPLIT_NAMES]
    if any(character.isdigit() for character in directory[-1]):  # each box may number its writers from 1
        return names
    return [name for name in names if not _PARTITION_NAME.fullmatch(name)]
