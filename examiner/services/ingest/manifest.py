"""Add a volume from a IIIF manifest that the user has named."""

import hashlib
import json
import logging
import re
import shutil
from collections import defaultdict, deque
from dataclasses import astuple, dataclass, field
from pathlib import Path

from examiner.core.atomic_write import open_atomic
from examiner.core.errors import ExaminerError, UnreadableFileError
from examiner.core.progress import Progress
from examiner.encoders.registry import DEFAULT_MODEL_NAME
from examiner.pages import limits
from examiner.pages.names import decode_file_name
from examiner.pages.readers.iiif.download import Downloader, RateLimitError, TransientDownloadError, open_downloader
from examiner.pages.readers.iiif.image import (
    decode_image,
    describe_size,
    download_page_image,
    get_declared_side,
    is_usable_size,
)
from examiner.pages.readers.iiif.json_ld import get_id
from examiner.pages.readers.iiif.manifest import Canvas, ImageResource, Manifest, parse_manifest
from examiner.pages.readers.iiif.selector import FULL_IMAGE
from examiner.services.ingest.add import add
from examiner.services.ingest.batch import AddResult
from examiner.services.page_source import Skipped
from examiner.store.collection import Collection
from examiner.store.page_record import PageRecord

_logger = logging.getLogger(__name__)

_MAX_CONSECUTIVE_SERVER_FAILURES = 5
_MAX_LABEL_CHARACTERS = 40
_DIRECTORY_NAME_CHARACTERS = 12
_DOWNLOADED_SUFFIX = ".jpg"  # the server's own bytes
_DERIVED_SUFFIX = ".png"  # stitched, cropped or rotated


def add_manifest(
    collection: Collection,
    manifest: str,
    *,
    writer: str | None = None,
    method: str = DEFAULT_MODEL_NAME,
    openings: bool = False,
    progress: Progress | None = None,
) -> AddResult:
    """Add the canvases of `manifest`, a file or a URL. A repeated call fetches only what is missing.

    The keywords are those of `add`. If the server is down or rate-limited, the pages that arrived are added before
    ExaminerError is raised.
    """
    progress = progress or Progress()
    collection.check_writable()
    with open_downloader(manifest, progress) as downloader:
        volume = _read_manifest(downloader, manifest)
        download = _VolumeDownload.from_manifest(collection, volume, downloader)
        stop_message = download.download_canvases(progress)
    result = AddResult()
    details_by_path = {
        download.paths[canvas.number]: {
            "folio": canvas.label,
            "shelfmark": volume.label,
            "attribution": volume.attribution,
        }
        for canvas in volume.canvases
        if canvas.number in download.paths
    }
    _logger.info("%d of %d canvases have a file to add", len(details_by_path), len(volume.canvases))
    if details_by_path:
        result = add(
            collection,
            list(details_by_path),
            writer=writer,
            method=method,
            openings=openings,
            right_to_left=volume.right_to_left,
            details=details_by_path,
            progress=progress,
        )
        # The downloads are deleted below, so a retry from their paths could not succeed.
        collection.update_skipped_files(skipped.path.as_uri() for skipped in result.skipped)
    shutil.rmtree(download.directory)
    result.skipped += [skipped for _, skipped in sorted(download.skipped.items())]
    result.notices += download.notices
    result.unchanged += download.unchanged_count
    if stop_message:
        raise ExaminerError("\n".join([stop_message, f"So far: {result.summary}", *result.notices]))
    return result


def _read_manifest(downloader: Downloader, manifest: str) -> Manifest:
    """Fetch and parse `manifest`, a URL or a file path."""
    try:
        if "://" in manifest:
            return parse_manifest(downloader.fetch_bytes(manifest, limits.MAX_TEXT_BYTES))
        with Path(manifest).open("rb") as file:
            return parse_manifest(file.read(limits.MAX_TEXT_BYTES + 1))
    except (UnreadableFileError, OSError) as error:
        raise ExaminerError(f"The manifest cannot be read: {error}.") from error


def _compute_directory_name(volume: Manifest) -> str:
    """Hash what identifies the volume's pages. Stored pages are matched by it, so it must not change."""
    canvas_keys = []
    for canvas in volume.canvases:
        canvas_key: list[object] = [canvas.label]
        if canvas.images:
            image = canvas.images[0]
            canvas_key.append([image.url, get_id(image.service), astuple(image.selector)])
        canvas_keys.append(canvas_key)
    return hashlib.sha256(json.dumps(canvas_keys).encode()).hexdigest()[:_DIRECTORY_NAME_CHARACTERS]


def _build_file_stem(prefix: str, label: str) -> str:
    """Return a file name, without a suffix, that is valid on every system whatever the canvas's `label`."""
    safe_label = re.sub(r"[^\w .-]", "", label)[:_MAX_LABEL_CHARACTERS]
    return decode_file_name(f"{prefix} {safe_label}".strip(" .").replace(".", " "))


@dataclass
class _VolumeDownload:
    """Downloads the canvases that the collection lacks. Each `dict[int, ...]` is keyed by canvas number."""

    collection: Collection
    volume: Manifest
    downloader: Downloader
    directory: Path  # inside the collection: no temporary directory is used, and an interrupted run can resume
    stems: dict[int, str]  # file names without a suffix
    records_by_stem: dict[str, list[PageRecord]]  # the volume's pages that are already stored
    is_legacy: bool  # whether the first release began the volume, and its file names apply
    paths: dict[int, Path] = field(default_factory=dict)  # the files to add
    skipped: dict[int, Skipped] = field(default_factory=dict)
    notices: list[str] = field(default_factory=list)
    unchanged_count: int = 0

    @classmethod
    def from_manifest(cls, collection: Collection, volume: Manifest, downloader: Downloader) -> _VolumeDownload:
        """Create the volume's download directory, and find its stored pages."""
        records = collection.entries()
        directory = collection.download_directory / _compute_directory_name(volume)
        prefixes = tuple(f"{canvas.number:04}" for canvas in volume.canvases)
        is_legacy = False
        if naming := volume.legacy_naming:
            legacy_directory = collection.download_directory / naming.directory_name
            is_stored = any(record.source_directory.endswith(naming.directory_name) for record in records)
            is_legacy = is_stored or legacy_directory.exists()
            if is_legacy:
                directory = legacy_directory
                prefixes = naming.file_name_prefixes
        directory.mkdir(parents=True, exist_ok=True)
        stems = {
            canvas.number: _build_file_stem(prefix, canvas.label)
            for canvas, prefix in zip(volume.canvases, prefixes, strict=True)
        }
        records_by_stem = defaultdict(list)
        for record in records:
            if record.source_directory.endswith(directory.name):
                records_by_stem[Path(record.name).stem].append(record)
        return cls(
            collection=collection,
            volume=volume,
            downloader=downloader,
            directory=directory,
            stems=stems,
            records_by_stem=records_by_stem,
            is_legacy=is_legacy,
        )

    def download_canvases(self, progress: Progress) -> str | None:
        """Download the missing canvases. Return the message that says why that stopped early, or None."""
        pending_canvases = deque(self.volume.canvases)
        canvas_count = len(pending_canvases)
        consecutive_failure_count = 0
        progress.report("Downloading", 0, canvas_count)
        while pending_canvases:
            canvas = pending_canvases.popleft()
            try:
                if self._resolve_canvas_locally(canvas):
                    progress.report("Downloading", canvas_count - len(pending_canvases), canvas_count)
                    continue
                self._download_canvas(canvas)
                consecutive_failure_count = 0
            except RateLimitError as error:
                _logger.info("Rate-limited at canvas %d", canvas.number)
                return str(error)
            except TransientDownloadError as error:
                self._skip_canvas(canvas, str(error))
                consecutive_failure_count += 1
                if consecutive_failure_count >= _MAX_CONSECUTIVE_SERVER_FAILURES:
                    return f"The images cannot be fetched: {error}. Add the manifest again to continue."
                # Continue elsewhere, so that a run of images that the server cannot render is not taken for an outage.
                pending_canvases.rotate(len(pending_canvases) // 2)
            except UnreadableFileError as error:
                self._skip_canvas(canvas, str(error))
            progress.report("Downloading", canvas_count - len(pending_canvases), canvas_count)
        return None

    def _skip_canvas(self, canvas: Canvas, cause: str) -> None:
        _logger.debug("Skipped canvas %d", canvas.number)
        self.skipped[canvas.number] = Skipped(Path(self.stems[canvas.number] + _DOWNLOADED_SUFFIX), cause)

    def _resolve_canvas_locally(self, canvas: Canvas) -> bool:
        """Handle a canvas that has no image, was downloaded by an interrupted run, or is stored. Else return False."""
        stem = self.stems[canvas.number]
        if not canvas.images:
            self._skip_canvas(canvas, canvas.problem)
            return True
        resource = canvas.images[0]
        if len(canvas.images) > 1:
            self.notices.append(f"{stem} is composed of {len(canvas.images)} images. Only the largest is used.")
        records = self.records_by_stem.get(stem)
        for suffix in (_DERIVED_SUFFIX, _DOWNLOADED_SUFFIX):
            path = self.directory / (stem + suffix)
            # A doubtful file is downloaded again, which either improves it or repeats its notice.
            if path.exists() and (records or not _find_defect(path, path.name, resource)):
                self.paths[canvas.number] = path
                return True
        if not records:
            return False
        if self.is_legacy:
            defect = _find_defect(self.collection.get_original_path(records[0]), records[0].name, resource)
            if defect:
                self.notices.append(
                    f"{records[0].name} is already there, but {defect}. "
                    "Remove it and add the manifest again to fetch it anew."
                )
        self.unchanged_count += len(records)
        return True

    def _download_canvas(self, canvas: Canvas) -> None:
        image = download_page_image(self.downloader, canvas.images[0])
        suffix = _DERIVED_SUFFIX if image.is_derived else _DOWNLOADED_SUFFIX
        path = self.directory / (self.stems[canvas.number] + suffix)
        with open_atomic(path) as file:
            file.write(image.content)
        self.paths[canvas.number] = path
        if image.notice:
            self.notices.append(f"{path.name} has a low resolution: {image.notice}.")


def _find_defect(path: Path, name: str, resource: ImageResource) -> str | None:
    """Return what is wrong with the file `path`, which an earlier run downloaded as `name`, or None.

    The first release ignored sizes and selectors.
    """
    if resource.selector != FULL_IMAGE and not name.endswith(_DERIVED_SUFFIX):
        return "it was stored without the region or rotation that the manifest selects"
    try:
        size = decode_image(path).size
    except UnreadableFileError as error:
        return str(error)
    declared_side = get_declared_side(resource)
    return None if is_usable_size(size, declared_side) else describe_size(size, declared_side)
