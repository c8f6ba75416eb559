"""The demo: a small collection of generated handwriting, whose results are computed like those of any other."""

import logging
import tempfile
from pathlib import Path

from PIL import Image
from platformdirs import user_cache_path

from examiner.core.progress import Progress
from examiner.services.cases.questioned_pages import store_questioned_pages
from examiner.services.ingest.add import add
from examiner.services.page_source import list_page_sources
from examiner.store.collection import Collection
from examiner.synthesis.demo_photograph import render_demo_photograph
from examiner.synthesis.handwriting import SyntheticHand, render_page

_COLLECTION_NAME = "Demo (generated handwriting).examiner"
# All generated hands derive from three fonts, so many look alike. These seeds give distinct hands.
_HAND_SEED_BY_WRITER = {
    "Generated A": 33,
    "Generated B": 8,
    "Generated C": 17,
    "Generated D": 5,
    "Generated E": 32,
    "Generated F": 50,
    "Generated G": 4,
    "Generated H": 6,
}
_RENDER_SCALE = 3
_PAGES_PER_WRITER = 3
_KNOWN_LINE_COUNT = 11
_KNOWN_WORDS_PER_LINE = 5
_NOTE_WRITER = "Generated C"
_NOTE_TEXT_SEED = 99
_NOTE_LINE_COUNT = 6
_NOTE_WORDS_PER_LINE = 4
_NOTE_PEN_WIDTH = 5
_NOTE_JPEG_QUALITY = 85

_logger = logging.getLogger(__name__)


def create_demo_collection(directory: Path | None = None, progress: Progress | None = None) -> Collection:
    """Return a collection of known pages by eight generated writers, and a questioned note by one of them.

    `directory` defaults to one in the user's cache. A demo that is already complete there is reused.
    """
    directory = directory or user_cache_path("Examiner", appauthor=False) / _COLLECTION_NAME
    collection = Collection(directory, create=True)
    if collection.entries("questioned"):  # The note is stored last.
        _logger.debug("Reusing the existing demo collection")
        return collection
    _logger.info("Generating a demo collection of %d writers", len(_HAND_SEED_BY_WRITER))
    with tempfile.TemporaryDirectory() as temporary_directory:
        scan_directory = Path(temporary_directory)
        _save_known_pages(scan_directory)
        add(collection, [scan_directory], writers_from_folders=True, progress=progress)
        note_path = scan_directory / "generated-note.jpg"
        _save_questioned_note(note_path)
        store_questioned_pages(collection, list_page_sources(note_path, "questioned"))
    return collection


def _save_known_pages(scan_directory: Path) -> None:
    """Save the known pages under `scan_directory`, in one subdirectory per writer."""
    for writer_index, (writer, hand_seed) in enumerate(_HAND_SEED_BY_WRITER.items()):
        hand = SyntheticHand.from_seed(hand_seed)
        writer_directory = scan_directory / writer
        writer_directory.mkdir()
        for page_index in range(_PAGES_PER_WRITER):
            gray = render_page(
                hand,
                page_index,
                line_count=_KNOWN_LINE_COUNT,
                words_per_line=_KNOWN_WORDS_PER_LINE,
                scale=_RENDER_SCALE,
            )
            page_number = writer_index * _PAGES_PER_WRITER + page_index + 1
            Image.fromarray(gray).save(writer_directory / f"page-{page_number:02}.png", compress_level=1)


def _save_questioned_note(path: Path) -> None:
    gray = render_page(
        SyntheticHand.from_seed(_HAND_SEED_BY_WRITER[_NOTE_WRITER]),
        _NOTE_TEXT_SEED,
        line_count=_NOTE_LINE_COUNT,
        words_per_line=_NOTE_WORDS_PER_LINE,
        scale=_RENDER_SCALE,
        stroke_width_px=_NOTE_PEN_WIDTH,
    )
    Image.fromarray(render_demo_photograph(gray)).save(path, quality=_NOTE_JPEG_QUALITY)
