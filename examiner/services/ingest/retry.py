"""What the `skipped` table stores with a file, so that a retry labels it as the first attempt would have."""

import json
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from examiner.pages.names import decode_file_name, normalize_name
from examiner.pages.readers.labels.directories import is_category_name
from examiner.pages.readers.labels.sheet import Labels, read_labels

_OPTIONS_VERSION = 2  # the unversioned form stored only the writer of page 1, and not its source
_LEGACY_AMBIGUITY_MARKERS = (" gives it both to '", "; give its folder and extension")


@dataclass(frozen=True)
class BatchOptions:
    """The options that all files of a batch share."""

    in_place: bool = False
    openings: bool = False
    right_to_left: bool = False
    sheet_path: Path | None = None  # the label sheet
    root_files: tuple[Path, ...] = ()  # with a sheet: see `find_context_files`


@dataclass(frozen=True)
class RetryOptions:
    """The options of one file. `to_json` and `from_json` define the stored keys."""

    batch: BatchOptions
    writer: str | None = None  # without a sheet
    same_name_files: tuple[Path, ...] = ()  # with a sheet: see `find_context_files`
    details: dict[str, str] = field(default_factory=dict)  # page fields by stored name
    is_legacy: bool = False  # read from the unversioned form

    def to_json(self) -> str:
        stored_values: dict[str, object] = {
            "writer": self.writer,
            "in_place": self.batch.in_place,
            "openings": self.batch.openings,
        }
        if not self.is_legacy:
            stored_values |= {
                "version": _OPTIONS_VERSION,
                "right_to_left": self.batch.right_to_left,
                "sheet": _convert_to_uri(self.batch.sheet_path) if self.batch.sheet_path else None,
                "root_files": [_convert_to_uri(file) for file in self.batch.root_files],
                "namesakes": [_convert_to_uri(file) for file in self.same_name_files],
                "details": self.details,
            }
        return json.dumps(stored_values)

    @classmethod
    def from_json(cls, options_json: str) -> Self:
        stored_values = json.loads(options_json)
        batch = BatchOptions(
            in_place=stored_values.get("in_place", False), openings=stored_values.get("openings", False)
        )
        if "version" not in stored_values:
            return cls(batch, writer=stored_values.get("writer"), is_legacy=True)
        batch = replace(
            batch,
            right_to_left=stored_values["right_to_left"],
            sheet_path=Path.from_uri(stored_values["sheet"]) if stored_values["sheet"] else None,
            root_files=tuple(map(Path.from_uri, stored_values["root_files"])),
        )
        same_name_files = tuple(map(Path.from_uri, stored_values["namesakes"]))
        return cls(
            batch, writer=stored_values["writer"], same_name_files=same_name_files, details=stored_values["details"]
        )

    def is_retryable(self, error_message: str) -> bool:
        """Return False if `error_message` reports an ambiguous label, and these legacy options have no `sheet_path`."""
        return not (self.is_legacy and any(marker in error_message for marker in _LEGACY_AMBIGUITY_MARKERS))


def restore_labels(batch: BatchOptions, options_by_file: dict[Path, RetryOptions]) -> Labels:
    """Label the skipped files of one batch. A sheet is read again, and raises ExaminerError if it is unusable."""
    if batch.sheet_path:
        same_name_files = [file for options in options_by_file.values() for file in options.same_name_files]
        return read_labels(batch.sheet_path, list(options_by_file), context_files=[*batch.root_files, *same_name_files])
    labels = Labels()
    for file, options in options_by_file.items():
        if not options.writer:
            continue
        if not options.is_legacy:
            labels.writers[file, None] = options.writer
        elif _has_writer_directory(file, options.writer):
            labels.writers[file, 1] = options.writer
        else:
            labels.notices.append(
                f"{decode_file_name(file.name)} has no writer: an earlier version of Examiner recorded "
                f"'{options.writer}', but not where that label came from. Check it, and label the pages."
            )
    return labels


def _has_writer_directory(file: Path, writer: str) -> bool:
    """Return whether `writer` is the name of the directory of `file`, and not a category such as "requested"."""
    return writer == normalize_name(decode_file_name(file.parent.name)) and not is_category_name(writer)


def _convert_to_uri(path: Path) -> str:
    return path.absolute().as_uri()
