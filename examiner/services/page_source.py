"""A page that is ready to be read, from a collection or straight from a file."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from examiner.core.errors import UnreadableFileError
from examiner.encoders.encoder_input import EncoderInput
from examiner.pages.discovery import PathArgument, compute_sha256, find_files, reject_archive
from examiner.pages.names import decode_file_name
from examiner.pages.page import EMPTY_MARKUP, Markup
from examiner.pages.readers.decode import count_pages, read_page
from examiner.pages.readers.layout.lookup import find_layout_file
from examiner.pages.readers.layout.regions import read_layout
from examiner.pages.source import Source, read_source
from examiner.store.collection import Collection
from examiner.store.page_record import UNSAVED_PAGE_ID, PageRecord, PageRole

_logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Skipped:
    """A file or page that a batch left out, and why."""

    path: Path
    cause: str

    def __str__(self) -> str:
        return f"Skipped {decode_file_name(self.path)}: {self.cause.rstrip('.')}."


@dataclass(frozen=True, repr=False)
class PageFiles:
    """The files that a page is decoded from."""

    image: Source
    layout: Source | None = None  # ALTO or PAGE XML
    layout_name: str = ""  # for error messages


@dataclass(frozen=True)
class PageSource:
    """The metadata and location of one page, without its pixels."""

    record: PageRecord
    path: Path
    markup: Markup | None = EMPTY_MARKUP  # None: read it from the image's layout file, if there is one
    files: PageFiles | None = field(default=None, compare=False)  # if set, `path` is never opened

    @classmethod
    def from_collection(cls, collection: Collection, record: PageRecord) -> Self:
        """Locate a stored page. Raises UnreadableFileError if its original is missing or has changed."""
        return cls(record, collection.get_original_path(record), collection.get_markup(record))

    def load_encoder_input(self) -> EncoderInput:
        """Decode the page and resolve its markup. Raises UnreadableFileError."""
        files = self.files or self.find_page_files()
        page = read_page(files.image, self.record.number)
        if self.markup is None and files.layout is not None:
            return EncoderInput(page, read_layout(files.layout, files.layout_name, page, files.image))
        return EncoderInput(page, self.markup or EMPTY_MARKUP)

    def find_page_files(self) -> PageFiles:
        """Locate the image, and its layout file if `markup` is None and the file has a single page."""
        uses_layout = self.markup is None and self.record.page_count == 1
        layout_path = find_layout_file(self.path) if uses_layout else None
        if layout_path is None:
            return PageFiles(self.path)
        return PageFiles(self.path, layout_path, decode_file_name(layout_path.name))

    def load_page_files(self) -> PageFiles:
        """Read the files into memory, for a process that cannot open `path`. Raises UnreadableFileError."""
        files = self.find_page_files()
        try:
            layout = None if files.layout is None else read_source(files.layout)
            return PageFiles(read_source(files.image), layout, files.layout_name)
        except OSError as error:
            raise UnreadableFileError.from_os_error(error) from error


def list_page_sources(path: Path, role: PageRole) -> list[PageSource]:
    """Return an unsaved source with `role` for each page of the file `path`. Raises UnreadableFileError."""
    reject_archive(path)
    file_record = PageRecord(
        id=UNSAVED_PAGE_ID,
        sha256=compute_sha256(path),
        name=decode_file_name(path.name),
        source_directory=decode_file_name(path.absolute().parent),
        page_count=count_pages(path),
        role=role,
    )
    page_numbers = range(1, file_record.page_count + 1)
    return [PageSource(replace(file_record, number=number), path, markup=None) for number in page_numbers]


def iter_page_sources(paths: PathArgument, role: PageRole = "questioned") -> Iterator[PageSource | Skipped]:
    """Yield a source for each page under `paths`, and a Skipped for each file that cannot be read."""
    for path in find_files(paths):
        try:
            yield from list_page_sources(path, role)
        except UnreadableFileError as error:
            _logger.debug("Skipped an unreadable file")
            yield Skipped(path, str(error))
