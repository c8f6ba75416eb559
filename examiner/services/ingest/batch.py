"""Read, encode, label and store one batch of files."""

import logging
from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from examiner.core.errors import UnreadableFileError
from examiner.core.parallel import map_parallel
from examiner.core.progress import Progress
from examiner.encoders.model import Model
from examiner.pages.names import decode_file_name
from examiner.pages.readers.labels.sheet import Labels
from examiner.services.ingest.batch_writer import BatchWriter
from examiner.services.ingest.cluster import encode_on_cluster
from examiner.services.ingest.encoding import EncodingOutcome, encode_source
from examiner.services.ingest.label_conflicts import ConflictDetector
from examiner.services.ingest.retry import BatchOptions, RetryOptions
from examiner.services.page_source import PageSource, Skipped, list_page_sources
from examiner.store.collection import Collection, PendingPage
from examiner.store.page_record import PageRecord

_logger = logging.getLogger(__name__)


@dataclass
class AddResult:
    """What `add` or `add_manifest` did."""

    new: int = 0  # the number of pages added
    unchanged: int = 0  # the number of pages that were already stored
    skipped: list[Skipped] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)  # sentences for the user
    labeled_count: int = 0  # how many of the unchanged pages got their first writer

    @property
    def summary(self) -> str:
        noun = "page" if self.new == 1 else "pages"
        clauses = [f"{self.new:,} {noun} added"]
        if self.unchanged:
            clauses.append(f"{self.unchanged:,} already there")
        if self.labeled_count:
            clauses.append(f"{self.labeled_count:,} of those now labelled")
        if self.skipped:
            clauses.append(f"{len(self.skipped):,} skipped")
        return ", ".join(clauses) + "."

    def merge_result(self, other: AddResult) -> None:
        """Add the counts, skipped files and notices of `other` to this result."""
        self.new += other.new
        self.unchanged += other.unchanged
        self.labeled_count += other.labeled_count
        self.skipped += other.skipped
        self.notices += other.notices


class IngestBatch:
    """The state of adding the files of `options_by_file`, in order. Every method runs on the caller's thread."""

    def __init__(
        self,
        collection: Collection,
        model: Model,
        labels: Labels,
        options: BatchOptions,
        options_by_file: dict[Path, RetryOptions],
        progress: Progress,
    ) -> None:
        self._collection = collection
        self._model = model
        self._labels = labels
        self._options = options
        self._options_by_file = options_by_file
        self._progress = progress
        self._result = AddResult(notices=list(labels.notices))
        self._conflict_detector = ConflictDetector(collection, model.identity)
        self._batch_writer = BatchWriter(self._save_pages)
        self._existing_page_ids: set[int] = set()  # stored before this batch, or by an earlier file of it
        self._finished_page_count = 0
        self._total_page_count = len(options_by_file)  # a file counts as one page until it is opened

    def add_files(self, scheduler_address: str | None = None) -> AddResult:
        """Run the batch, once. Pages are encoded on the Dask cluster at `scheduler_address`, or else locally."""
        self._collection.check_writable()
        try:
            with self._batch_writer, closing(self._encode_sources(scheduler_address)) as outcomes:
                for outcome in outcomes:
                    self._record_outcome(outcome)
        finally:
            self._store_skipped_files()
        self._collection.collect_garbage()
        result = self._result
        _logger.info("Added %d pages; %d unchanged, %d skipped", result.new, result.unchanged, len(result.skipped))
        return result

    def _encode_sources(self, scheduler_address: str | None) -> Generator[EncodingOutcome]:
        sources = self._iter_unencoded_sources()
        if scheduler_address:
            return encode_on_cluster(scheduler_address, self._model, sources)
        return map_parallel(partial(encode_source, self._model), sources)

    def _record_outcome(self, outcome: EncodingOutcome) -> None:
        """Queue a page for saving, or list it as skipped, and report progress."""
        if isinstance(outcome, Skipped):
            self._result.skipped.append(outcome)
        else:
            part_rank = int(self._options.right_to_left and outcome.record.part == "left")
            self._batch_writer.add_item(replace(outcome, in_place=self._options.in_place, part_rank=part_rank))
        self._finished_page_count += 1
        self._progress.report("Encoding", self._finished_page_count, self._total_page_count)

    def _iter_unencoded_sources(self) -> Iterator[PageSource]:
        """Yield the pages that need encoding. The outcomes of all other pages and files are recorded directly."""
        for file in self._options_by_file:
            try:
                sources = self._list_file_sources(file)
            except UnreadableFileError as error:
                self._record_outcome(Skipped(file, str(error)))
                continue
            self._report_unlabeled_pages(file, len(sources))
            yield from self._iter_unencoded_file_sources(file, sources)

    def _list_file_sources(self, file: Path) -> list[PageSource]:
        """Return the pages of `file`. Raises UnreadableFileError if it is unreadable or its labels are invalid."""
        if file in self._labels.ambiguity_causes:
            raise UnreadableFileError(self._labels.ambiguity_causes[file])
        sources = list_page_sources(file, "known")
        if problem := self._labels.get_page_count_problem(file, len(sources)):
            raise UnreadableFileError(problem)
        return sources

    def _iter_unencoded_file_sources(self, file: Path, sources: list[PageSource]) -> Iterator[PageSource]:
        """Label the `sources` of one `file`, split its openings, and yield the pages that have no vector yet."""
        stored_records = {
            (record.number, record.part): record
            for record in self._collection.find_pages_by_sha256(sources[0].record.sha256)
            if record.role == "known"
        }
        self._existing_page_ids.update(record.id for record in stored_records.values() if not record.removed)
        # A stored file stays split or whole, or its writing would be in the collection twice.
        is_split = any(part for _, part in stored_records) if stored_records else self._options.openings
        parts = ("left", "right") if is_split else ("",)
        self._total_page_count += len(sources) * len(parts) - 1
        for source in sources:
            writer = self._labels.get_writer(file, source.record.number)
            for part in parts:
                record = replace(source.record, part=part, writer=writer)
                record = record.apply_changes(self._options_by_file[file].details)
                stored_record = stored_records.get((source.record.number, part))
                if stored_record is None:
                    yield PageSource(record, file, markup=None)
                elif self._collection.features.has_feature(stored_record, self._model.identity):
                    self._record_outcome(PendingPage(replace(record, id=stored_record.id), file))
                else:
                    yield PageSource(record, file, markup=self._collection.get_markup(stored_record))

    def _report_unlabeled_pages(self, file: Path, page_count: int) -> None:
        """Add a notice if some pages of `file` have a writer and others do not."""
        page_numbers = [number for number in range(1, page_count + 1) if not self._labels.get_writer(file, number)]
        if 0 < len(page_numbers) < page_count:
            self._result.notices.append(
                f"{decode_file_name(file.name)} has no label for {len(page_numbers):,} of its {page_count:,} pages; "
                f"the first is page {page_numbers[0]}."
            )

    def _save_pages(self, pending_pages: list[PendingPage]) -> None:
        """Store those of `pending_pages` whose labels do not conflict, and update the result."""
        accepted_pages = self._skip_conflicting_pages(pending_pages)
        for page, stored in zip(accepted_pages, self._collection.add_pages(accepted_pages), strict=True):
            if isinstance(stored, UnreadableFileError):
                self._result.skipped.append(Skipped(page.path, str(stored)))
            elif conflict := self._reconcile_label(page.record, stored):
                self._result.skipped.append(Skipped(page.path, conflict))
            elif page.features and page.features[0].error_message:
                self._result.notices.append(
                    f"{page.record.title} is kept but cannot be matched: {page.features[0].error_message}."
                )

    def _skip_conflicting_pages(self, pending_pages: list[PendingPage]) -> list[PendingPage]:
        """List as skipped each page whose pixels another writer already has, and return the other pages."""
        conflicts = self._conflict_detector.find_conflicts(pending_pages)
        for index, duplicate in conflicts.items():
            page = pending_pages[index]
            self._result.skipped.append(Skipped(page.path, _describe_conflict(page.record, duplicate)))
        return [page for index, page in enumerate(pending_pages) if index not in conflicts]

    def _reconcile_label(self, pending_record: PageRecord, stored_record: PageRecord) -> str | None:
        """Count the stored page, restore it if it was removed, and give it the pending writer if it has none.

        Returns:
            The description of the conflict if the page has another writer, in which case nothing is done.
        """
        was_stored = stored_record.id in self._existing_page_ids
        if was_stored:  # an earlier page of this batch may have labeled it since `add_pages` read it
            stored_record = self._collection.get_page(stored_record.id) or stored_record
        new_writer = pending_record.writer
        if new_writer and stored_record.writer not in (None, new_writer) and not stored_record.removed:
            return _describe_conflict(pending_record, stored_record)
        if stored_record.removed or (new_writer and not stored_record.writer):
            writer = new_writer or stored_record.writer
            self._collection.edit_pages({stored_record.id: {"removed": 0, "writer": writer}})
            if was_stored:
                self._result.labeled_count += 1
        if was_stored:
            self._result.unchanged += 1
        else:
            self._result.new += 1
        self._existing_page_ids.add(stored_record.id)
        return None

    def _store_skipped_files(self) -> None:
        """Record the skipped files. Earlier rows of this batch's files are cleared only if it ran to its end."""
        is_complete = self._finished_page_count >= self._total_page_count
        if self._result.skipped or (is_complete and self._collection.get_skipped_files()):
            cleared_uris = [file.absolute().as_uri() for file in self._options_by_file] if is_complete else []
            skipped_rows = (
                (skipped.path.absolute().as_uri(), skipped.cause, self._options_by_file[skipped.path].to_json())
                for skipped in self._result.skipped
            )
            self._collection.update_skipped_files(cleared_uris, skipped_rows)


def _describe_conflict(pending_record: PageRecord, stored_record: PageRecord) -> str:
    subject = f"page {pending_record.number}" if pending_record.page_count > 1 else "it"
    return (
        f"{subject} is labelled '{pending_record.writer}', "
        f"but the same image is here as {stored_record.title}, by '{stored_record.writer}'"
    )
