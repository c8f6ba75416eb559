"""Add again the originals that a collection's catalog does not list."""

import logging
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from examiner.core.errors import UnreadableFileError
from examiner.core.parallel import map_parallel
from examiner.core.progress import Progress
from examiner.services.ingest.add import add
from examiner.services.page_source import Skipped
from examiner.store import originals
from examiner.store.catalog import CorruptCatalogError, replace_corrupt_catalog
from examiner.store.collection import Collection
from examiner.store.unlisted import UnlistedOriginal, find_unlisted_originals

_logger = logging.getLogger(__name__)

# Stored in page notes, and used to recognize an interrupted recovery, so it must not change.
RECOVERED_PAGE_NOTE = "Recovered without its catalogue record. It may have been a questioned page."


@dataclass
class Recovery:
    """The result of `recover`."""

    file_count: int = 0  # originals that the catalog now lists again
    page_count: int = 0  # pages that were added from those originals
    skipped: list[Skipped] = field(default_factory=list)
    damaged_catalog_path: Path | None = None  # where an unusable catalog was moved

    @property
    def summary(self) -> str:
        sentences = []
        if self.damaged_catalog_path:
            sentences.append(
                f"The damaged catalogue was set aside as {self.damaged_catalog_path.name}. "
                "Its file names, writers, regions, notes and audit log are not in the new one."
            )
        if self.file_count:
            sentences.append(f"{self.page_count:,} page(s) recovered from {self.file_count:,} original(s).")
        else:
            sentences.append("No original was recovered." if self.skipped else "There is no unlisted original.")
        if self.page_count:
            sentences.append(
                "The pages are unlabelled. Some may have been questioned pages: "
                "give a page a writer only if you know who wrote it."
            )
        if self.skipped:
            sentences.append(f"{len(self.skipped):,} skipped.")
        sentences.append("Files that were added in place are not in the collection: add again any that are missing.")
        return " ".join(sentences)


def recover_originals(collection: Collection | Path | str, progress: Progress | None = None) -> Recovery:
    """Add the unlisted originals of `collection`, which may be given as its directory, as unlabeled pages.

    A corrupt, empty or missing catalog is replaced by a new one; the old file is renamed, never deleted. Pages that a
    usable catalog lists are not changed. An interrupted recovery is finished by running it again.
    """
    progress = progress or Progress()
    directory = collection.folder if isinstance(collection, Collection) else Path(collection).absolute()
    recovery = Recovery()
    try:
        Collection(directory).catalog.check_integrity()
    except CorruptCatalogError:
        recovery.damaged_catalog_path = replace_corrupt_catalog(directory)
    collection = Collection(directory)
    paths = _find_partly_recovered_files(collection)
    for original in _find_intact_originals(collection, recovery.skipped, progress):
        if collection.find_pages_by_sha256(original.sha256):
            # The catalog is from before this file was copied in, and its pages already have their roles and labels.
            collection.register_unlisted_copy(original.path, original.sha256)
            recovery.file_count += 1
        else:
            paths.append(original.path)
    if paths:
        details = {path: {"notes": RECOVERED_PAGE_NOTE} for path in paths}
        add_result = add(collection, paths, details=details, progress=progress)
        recovery.page_count = add_result.new
        recovery.file_count += sum(bool(collection.find_pages_by_sha256(path.stem)) for path in paths)
        recovery.skipped += add_result.skipped
    if recovery.file_count:
        collection.append_audit_record("recover", {"originals": recovery.file_count, "pages": recovery.page_count})
    collection.collect_garbage(force_scan=True)
    _logger.info("Recovered %d pages from %d originals", recovery.page_count, recovery.file_count)
    return recovery


def _find_intact_originals(
    collection: Collection, skipped: list[Skipped], progress: Progress
) -> list[UnlistedOriginal]:
    """Return the unlisted originals that match the SHA-256 in their names, and append the others to `skipped`."""
    unlisted_originals = find_unlisted_originals(collection)
    problems = map_parallel(
        lambda original: originals.find_integrity_problem(original.path, original.sha256), unlisted_originals
    )
    tracked_problems = progress.track("Checking originals", problems, len(unlisted_originals))
    intact_originals = []
    for original, problem in zip(unlisted_originals, tracked_problems, strict=True):
        if problem:
            skipped.append(Skipped(original.path, problem))
        else:
            intact_originals.append(original)
    return intact_originals


def _find_partly_recovered_files(collection: Collection) -> list[Path]:
    """Return the multi-page originals of which an interrupted recovery added only some pages."""
    initial_records = [history.initial_record for history in collection.get_page_histories().values()]
    recovered_records = [record for record in initial_records if record.notes == RECOVERED_PAGE_NOTE]
    recovered_page_counts = Counter(record.sha256 for record in recovered_records)
    record_by_sha256 = {record.sha256: record for record in recovered_records}
    paths = []
    for sha256, record in record_by_sha256.items():
        if recovered_page_counts[sha256] == record.page_count:
            continue
        file_records = collection.find_pages_by_sha256(sha256)
        remaining_page_count = sum(page.role == "known" and not page.removed for page in file_records)
        if remaining_page_count != recovered_page_counts[sha256]:
            continue  # adding the file again would restore a removed page
        try:
            paths.append(collection.get_original_path(record))
        except UnreadableFileError:  # `verify` reports a listed original that cannot be read
            _logger.info("The original of the partly recovered page %d is unreadable", record.id)
    return paths
