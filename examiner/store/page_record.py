"""A row of the catalog's `pages` table, and the mapping of its fields to their stored names.

A stored name is a column of `pages`, a key in the audit log's "add" and "edit" records, and a key of `PageChanges`.
Stored names are part of the file format; attribute names are not.
"""

import ntpath
import posixpath
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Literal, Self

type PageKey = int | str
type PageRole = Literal["known", "questioned"]
type StoredValue = str | int | None
type PageChanges = dict[int, dict[str, StoredValue]]  # page id -> stored name -> new value

UNSAVED_PAGE_ID = 0  # the id of every page that is in no collection


def _map_column(stored_name: str, *, editable: bool = False) -> dict[str, Any]:
    """Return the field metadata that gives a field's `stored_name`, and whether `edit_pages` may change it."""
    return {"stored_name": stored_name, "editable": editable}


@dataclass(frozen=True, slots=True)
class PageRecord:
    """The metadata of one page, or of one half of a two-page opening."""

    id: int = field(metadata=_map_column("id"))
    # The SHA-256 of the whole file, in hexadecimal.
    sha256: str = field(metadata=_map_column("sha256"))
    # The file's name.
    name: str = field(metadata=_map_column("name"))
    # The directory that contained the file when it was added.
    source_directory: str = field(default="", metadata=_map_column("origin"))
    # The page's number in the file, from 1.
    number: int = field(default=1, metadata=_map_column("number"))
    # The number of pages in the file.
    page_count: int = field(default=1, metadata=_map_column("of"))
    # "left" or "right" for a half of an opening, otherwise empty.
    part: str = field(default="", metadata=_map_column("part"))
    role: PageRole = field(default="known", metadata=_map_column("role"))
    writer: str | None = field(default=None, metadata=_map_column("writer", editable=True))
    # The key of the page's row in the `markups` table, or empty.
    markup: str = field(default="", metadata=_map_column("markup", editable=True))
    exhibit: str = field(default="", metadata=_map_column("exhibit", editable=True))
    date: str = field(default="", metadata=_map_column("date", editable=True))
    # "requested", "collected" or empty.
    obtained: str = field(default="", metadata=_map_column("obtained", editable=True))
    notes: str = field(default="", metadata=_map_column("notes", editable=True))
    conclusion: str = field(default="", metadata=_map_column("conclusion", editable=True))
    # What the examiner recorded before seeing names and scores.
    blind_view: str = field(default="", metadata=_map_column("blind_view", editable=True))
    # The examiner's own crops, as JSON.
    chart: str = field(default="", metadata=_map_column("chart", editable=True))
    shelfmark: str = field(default="", metadata=_map_column("shelfmark", editable=True))
    folio: str = field(default="", metadata=_map_column("folio", editable=True))
    # Set on the first page of each quire.
    quire: str = field(default="", metadata=_map_column("quire", editable=True))
    attribution: str = field(default="", metadata=_map_column("attribution", editable=True))
    # The historian's decision; clustering never sets it.
    hand: str = field(default="", metadata=_map_column("hand", editable=True))
    # The Unix time, in seconds, of a removal that can still be undone; 0 if the page is not removed.
    removed: int = field(default=0, metadata=_map_column("removed", editable=True))

    @classmethod
    def from_stored_values(cls, values: Mapping[str, Any]) -> Self:
        """Build a record from `values` keyed by stored name. Omitted fields get their defaults."""
        return cls(**_convert_to_attributes(values))

    @classmethod
    def from_row(cls, row: Sequence[Any]) -> Self:
        """Build a record from a `row` that was selected with the columns STORED_NAMES, which are in field order."""
        return cls(*row)

    def to_stored_values(self) -> dict[str, StoredValue]:
        """Return the value of every field, keyed by stored name."""
        return {stored_name: self.get_stored_value(stored_name) for stored_name in STORED_NAMES}

    def get_stored_value(self, stored_name: str) -> Any:
        """Return the value of the field that is stored as `stored_name`."""
        return getattr(self, _ATTRIBUTE_BY_STORED_NAME[stored_name])

    def apply_changes(self, values: Mapping[str, StoredValue]) -> Self:
        """Return a copy with `values`, which are keyed by stored name as in PageChanges. Nothing is saved."""
        return replace(self, **_convert_to_attributes(values))

    @property
    def path(self) -> str:
        """The file's path when it was added, in the syntax of the system that added it."""
        drive, _ = ntpath.splitdrive(self.source_directory)
        return (
            ntpath.join(self.source_directory, self.name) if drive else posixpath.join(self.source_directory, self.name)
        )

    @property
    def is_stored(self) -> bool:
        """Whether the page is in a collection. Otherwise `id` is UNSAVED_PAGE_ID."""
        return self.id > UNSAVED_PAGE_ID

    @property
    def key(self) -> PageKey:
        """A value that identifies the page, whether or not it is stored."""
        return self.id if self.is_stored else f"{self.role}:{self.sha256}:{self.number}:{self.part}"

    @property
    def title(self) -> str:
        """The file name, followed by the page number and the half where these apply."""
        title = self.name
        if self.page_count > 1:
            title += f", page {self.number}"
        if self.part:
            title += f", {self.part}"
        return title


_ATTRIBUTE_BY_STORED_NAME = {column.metadata["stored_name"]: column.name for column in fields(PageRecord)}
STORED_NAMES = tuple(_ATTRIBUTE_BY_STORED_NAME)
EDITABLE_STORED_NAMES = tuple(
    column.metadata["stored_name"] for column in fields(PageRecord) if column.metadata["editable"]
)


def _convert_to_attributes(values: Mapping[str, Any]) -> dict[str, Any]:
    """Key `values` by attribute name. Raises ValueError for a key that is not a stored name."""
    if unknown_names := values.keys() - _ATTRIBUTE_BY_STORED_NAME.keys():
        raise ValueError(f"values must be keyed by stored names of page fields, got {sorted(unknown_names)}.")
    return {_ATTRIBUTE_BY_STORED_NAME[stored_name]: value for stored_name, value in values.items()}
