"""Find the ALTO or PAGE file of an image: by its stem, through METS, or by the image name that the XML declares."""

import logging
import os
import unicodedata
from collections.abc import Iterator
from contextlib import closing
from functools import lru_cache
from pathlib import Path, PureWindowsPath
from urllib.parse import unquote

from examiner.pages.discovery import PAGE_SUFFIXES
from examiner.pages.readers.layout.xml_reader import XML_ERRORS, get_local_name, iterate_xml_events, parse_xml
from examiner.pages.source import get_change_signature, is_source_file, list_directory

_LAYOUT_DIRECTORY_NAMES = (".", "page", "alto", "PAGE", "ALTO")  # relative to the image, in order of precedence
_METS_FILE_NAMES = ("mets.xml", "METS.xml")  # as Transkribus and eScriptorium name it
_XLINK_HREF = "{http://www.w3.org/1999/xlink}href"
_MAX_CACHED_INDEX_COUNT = 32

_logger = logging.getLogger(__name__)


def find_layout_file(image_path: Path) -> Path | None:
    """Return the layout file of `image_path`, which may be on disk or in an archive."""
    return next(filter(is_source_file, _iterate_candidates(image_path)), None)


def _iterate_candidates(image_path: Path) -> Iterator[Path]:
    """Yield the possible layout files of `image_path`, which need not exist, in order of precedence."""
    image_path = Path(os.path.abspath(image_path))  # noqa: PTH100  # resolve() would leave a linked image's directory
    directories = [image_path.parent / name for name in _LAYOUT_DIRECTORY_NAMES]
    for directory in directories:
        yield directory / f"{image_path.stem}.xml"
        yield directory / f"{image_path.stem}.XML"

    for directory in image_path.parents[:2]:
        for mets_path in filter(is_source_file, (directory / name for name in _METS_FILE_NAMES)):
            mets_index = _index_mets(mets_path, get_change_signature(mets_path))
            yield from mets_index.get(_to_lookup_key(image_path), ())

    for directory in directories:
        try:
            signature = get_change_signature(directory) + get_change_signature(image_path.parent)
            name_index = _index_declared_names(directory, image_path.parent, signature)
        except OSError:
            continue  # the directory does not exist, or cannot be listed
        yield from name_index.get(_to_lookup_key(image_path.name), ())
        yield from name_index.get(_to_lookup_key(image_path.stem), ())


@lru_cache(_MAX_CACHED_INDEX_COUNT)
def _index_mets(mets_path: Path, _change_signature: tuple[int, ...]) -> dict[str, list[Path]]:
    """Map the path of each image to the XML files in the same `div` of a structure map."""
    try:
        root = parse_xml(mets_path)
    except XML_ERRORS as error:
        _logger.debug("Ignored a METS file that raised %s", type(error).__name__)
        return {}  # the image names that the layout files declare still apply
    paths_by_id: dict[str | None, Path] = {}
    for file in root.iterfind(".//{*}file"):
        for location in file.iterfind("{*}FLocat"):
            href = location.get(_XLINK_HREF, "").replace("\\", "/")
            # A href is a URL, but exporters also write file names unescaped.
            for relative_path in map(Path, (href, unquote(href))):
                path = mets_path.parent / relative_path
                if not relative_path.anchor and ".." not in relative_path.parts and is_source_file(path):
                    paths_by_id.setdefault(file.get("ID"), path)
    index = {}
    for division in root.iterfind(".//{*}div"):
        file_ids = [child.get("FILEID") for pointer in division.iterfind("{*}fptr") for child in pointer.iter()]
        paths = [paths_by_id[file_id] for file_id in file_ids if file_id and file_id in paths_by_id]
        image_paths = [path for path in paths if path.suffix.lower() in PAGE_SUFFIXES]
        xml_paths = [path for path in paths if path.suffix.lower() == ".xml"]
        if len(image_paths) == 1 and xml_paths:  # a div with several images is not one page
            index[_to_lookup_key(image_paths[0])] = xml_paths
    _logger.debug("A METS file pairs %d images with XML files", len(index))
    return index


@lru_cache(_MAX_CACHED_INDEX_COUNT)
def _index_declared_names(
    directory: Path, image_directory: Path, _change_signature: tuple[int, ...]
) -> dict[str, list[Path]]:
    """Map each declared image name to its XML files in `directory`.

    A file with the stem of an image in `image_directory` belongs to that image, whatever name it declares.
    """
    image_stems = {path.stem for path in list_directory(image_directory) if path.suffix.lower() in PAGE_SUFFIXES}
    index: dict[str, list[Path]] = {}
    for path in list_directory(directory):
        is_unpaired_xml = path.suffix.lower() == ".xml" and path.stem not in image_stems
        if not is_unpaired_xml or not is_source_file(path):
            continue
        if declared_name := _read_declared_name(path):
            index.setdefault(_to_lookup_key(PureWindowsPath(declared_name).name), []).append(path)
    return index


def _read_declared_name(xml_path: Path) -> str:
    """Return the image name from the header of an ALTO or PAGE file, or "" for any other file."""
    try:
        with closing(iterate_xml_events(xml_path)) as events:
            _, root = next(events)
            if get_local_name(root) not in ("alto", "PcGts"):
                return ""
            for event, element in events:
                if event == "end" and get_local_name(element) == "fileName":
                    return (element.text or "").strip()
                if get_local_name(element) == "Page":
                    return element.get("imageFilename", "")
    except XML_ERRORS as error:
        _logger.debug("Ignored an XML file that raised %s", type(error).__name__)
    return ""


def _to_lookup_key(name: Path | str) -> str:
    return unicodedata.normalize("NFC", str(name)).casefold()
