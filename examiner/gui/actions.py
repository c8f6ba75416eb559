"""The commands behind the menus and buttons. Each prompts for its input, then calls a model or submits a job."""

from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from pathlib import Path

from PySide6.QtWidgets import QInputDialog, QWidget

from examiner.core.progress import Progress
from examiner.gui.dialogs.add_dialog import AddDialog, InputSummary
from examiner.gui.dialogs.audit_log_dialog import AuditLogDialog
from examiner.gui.dialogs.problems_dialog import ProblemsDialog
from examiner.gui.dialogs.questioned_pages_dialog import QuestionedPagesDialog
from examiner.gui.dialogs.recovery import offer_recovery, start_recovery
from examiner.gui.dialogs.train_dialog import TrainDialog
from examiner.gui.models.collection_model import CollectionModel
from examiner.gui.models.examination_model import ExaminationModel
from examiner.gui.widgets import prompts
from examiner.gui.widgets.prompts import show_message
from examiner.gui.widgets.unsearched import UnsearchedDialog
from examiner.services.cases.edit import relocate_originals
from examiner.services.export import write_vectors
from examiner.services.identification.search_index import SearchIndex
from examiner.services.ingest.add import add
from examiner.services.ingest.batch import AddResult
from examiner.store.catalog import CorruptCatalogError


class UserActions:
    """The commands that need no view. `window` is the parent of their dialogs.

    Modules that are slow to import are imported on first use, to keep startup fast.
    """

    def __init__(self, window: QWidget, collection_model: CollectionModel, examination: ExaminationModel) -> None:
        self._window = window
        self._collection_model = collection_model
        self._examination = examination
        self._jobs = collection_model.jobs

    def create_collection(
        self, on_opened: Callable[[], object] | None = None, default_name: str = "Collection"
    ) -> None:
        """Prompt for a location, create a collection there, open it, and then call `on_opened`."""
        directory = prompts.prompt_for_save_path(
            self._window, "Choose where to keep the collection", f"{default_name}.examiner", "Collections (*.examiner)"
        )
        if directory:
            self._collection_model.open_collection(directory, create=True, on_opened=on_opened)

    def open_collection(self) -> None:
        title = "Open a collection: a folder whose name ends in .examiner"
        if directory := prompts.prompt_for_directory(self._window, title):
            self._collection_model.open_collection(directory)

    def open_demo(self) -> None:
        """Generate the demo collection and open it."""
        from examiner.services.demo import create_demo_collection

        self._jobs.submit_batch(
            "Writing the demo's pages",
            lambda progress: create_demo_collection(progress=progress).folder,
            self._collection_model.open_collection,
        )

    def add_directory(self) -> None:
        if directory := prompts.prompt_for_directory(self._window, "Add a folder of known writing"):
            self.add_paths([directory])

    def add_files(self) -> None:
        self.add_paths(prompts.prompt_for_files(self._window, "Add known writing"))

    def add_paths(self, paths: list[Path]) -> None:
        """Scan `paths` on a worker thread, ask who wrote the pages, and add them as known pages."""
        if paths:
            self._jobs.submit_latest(
                "scan input",
                lambda _: InputSummary.from_paths(paths),
                partial(self._show_add_dialog, default_collection_name=paths[0].stem),
            )

    def add_manifest(self) -> None:
        """Prompt for the URL or path of a IIIF manifest, and add its images as known pages."""
        from examiner.services.ingest.manifest import add_manifest

        prompt = "The web address or the file of a IIIF manifest. Its images will be downloaded."
        location, is_accepted = QInputDialog.getText(self._window, "Add from IIIF", prompt)
        if is_accepted and location.strip():
            self._submit_add("Volume", add_manifest, location.strip())

    def open_questioned_pages(self, paths: list[Path] | None = None) -> None:
        """Open `paths` as questioned pages. Without `paths`, prompt for them."""
        if not self._collection_model.collection:
            show_message(self._window, "First add known writing to compare it with, or choose Compare two pages.")
            return
        paths = paths or prompts.prompt_for_files(self._window, "Open a questioned page")
        if paths:
            self._examination.open_files(paths)

    def compare_pages(self) -> None:
        """Prompt for a questioned page and known pages, and compare them without storing either."""
        questioned_paths = prompts.prompt_for_files(self._window, "First, the questioned page")
        if not questioned_paths:
            return
        if known_paths := prompts.prompt_for_files(self._window, "Now one or more pages by the known writer"):
            self._examination.open_files(questioned_paths, known_paths)

    def search_other_collection(self) -> None:
        """Prompt for another collection, and search it for the hand of the current questioned page."""
        if not self._examination.questioned_record:
            show_message(self._window, "First open a page or a passage in Examine.")
        elif not self._examination.is_answer_shown:
            show_message(self._window, "Another collection can be searched once this page's answer is shown.")
        elif directory := prompts.prompt_for_directory(self._window, "Choose the collection to search"):
            self._examination.search_other_collection(directory)

    def save_report(self) -> None:
        """Prompt for a path, and write the PDF report on the current answer there."""
        from examiner.services.cases.report import write_report

        examination = self._examination
        answer = examination.answer
        question = examination.question
        collection = self._collection_model.collection
        if examination.is_blind:
            show_message(self._window, "Record your own view first.")
            return
        if not answer or not question:
            show_message(self._window, examination.disclosure.withheld_reason or "First open a questioned page.")
            return
        default_name = f"Report on {Path(question.pages[0].name).stem}.pdf"
        output_path = prompts.prompt_for_save_path(self._window, "Save the report", default_name, "PDF (*.pdf)")
        if not output_path:
            return

        def submit_report_job(_: object) -> None:
            if collection is not self._collection_model.collection:
                return
            records = [examination.get_latest_record(record) for record in question.pages]
            load_analysis = examination.create_analysis_loader()

            def write_pdf(progress: Progress) -> None:
                # The save dialog has already confirmed overwriting.
                write_report(output_path, answer, records, load_analysis, collection, progress, overwrite=True)

            self._jobs.submit_batch(
                "Writing the report",
                write_pdf,
                lambda _: self._collection_model.show_status(f"Saved the report as {output_path}"),
            )

        # An empty write job finishes after every pending edit, so that the report has the latest notes.
        self._jobs.submit_write(lambda _: None, submit_report_job)

    def export_vectors(self) -> None:
        """Prompt for a path, and write the known pages' vectors under the current method there, as HDF5."""
        collection = self._collection_model.collection
        if not collection:
            return
        output_path = prompts.prompt_for_save_path(
            self._window, "Export vectors", f"{collection.name}.h5", "HDF5 (*.h5)"
        )
        if not output_path:
            return

        def on_exported(search_index: SearchIndex) -> None:
            self._collection_model.show_status(f"Exported {len(search_index.records):,} pages.")
            if search_index.unsearched:
                summary = f"{output_path.name} is incomplete: these pages have no vector."
                UnsearchedDialog(self._window, search_index.unsearched, summary).open()

        # The save dialog has already confirmed overwriting.
        write_file = partial(write_vectors, collection, output_path, self._collection_model.method, overwrite=True)
        self._jobs.submit_batch("Exporting", write_file, on_exported)

    def relocate_originals(self) -> None:
        """Prompt for a directory, and search it for originals that were added in place and have since moved."""

        def on_relocated(original_count: int) -> None:
            self._collection_model.show_status(f"Found {original_count:,} originals.")
            self._collection_model.encode_missing_pages()

        collection = self._collection_model.collection
        if not collection:
            return
        if directory := prompts.prompt_for_directory(self._window, "Where are the originals now?"):
            self._jobs.submit_batch("Looking", partial(relocate_originals, collection, directory), on_relocated)

    def recover_originals(self) -> None:
        """Recover the unlisted originals of the open collection. If none is open, prompt for one."""
        if collection := self._collection_model.collection:
            start_recovery(self._window, self._collection_model, collection.folder)
        elif directory := prompts.prompt_for_directory(self._window, "Choose the collection"):
            start_recovery(self._window, self._collection_model, directory)

    def show_open_error(self, directory: Path, error: Exception) -> None:
        """Report why the collection in `directory` did not open. For a corrupt catalog, offer recovery."""
        if isinstance(error, CorruptCatalogError):
            offer_recovery(self._window, self._collection_model, directory)
        else:
            self._jobs.report_error(error)

    def show_evaluate_dialog(self) -> None:
        from examiner.gui.dialogs.evaluate_dialog import EvaluateDialog

        EvaluateDialog(self._window, self._examination).show()

    def show_train_dialog(self) -> None:
        TrainDialog(self._window, self._collection_model).open()

    def show_questioned_pages_dialog(self) -> None:
        QuestionedPagesDialog(self._window, self._examination).open()

    def show_audit_log_dialog(self) -> None:
        if collection := self._collection_model.collection:
            AuditLogDialog(self._window, self._jobs, collection).show()

    def show_problems_dialog(self) -> None:
        ProblemsDialog(self._window, self._collection_model).open()

    def show_about_message(self) -> None:
        show_message(
            self._window,
            f"Examiner {version('handwriting-examiner')}\n\n"
            "It implements methods by Stefan Fiel and by Angelika Garz and colleagues. "
            "Its results are leads, and have not been validated for court.",
        )

    def _show_add_dialog(self, summary: InputSummary, default_collection_name: str) -> None:
        if not summary.file_count:
            show_message(self._window, "There are no page images there.")
            return
        dialog = AddDialog(self._window, summary)
        dialog.accepted.connect(
            lambda: self._submit_add(default_collection_name, add, summary.paths, **dialog.get_add_options())
        )
        dialog.open()

    def _submit_add(
        self, default_collection_name: str, service: Callable[..., AddResult], *args: object, **kwargs: object
    ) -> None:
        """Pass `service` and its arguments to `CollectionModel.submit_add`, first creating a collection if needed."""
        submit_job = partial(self._collection_model.submit_add, service, *args, **kwargs)
        if self._collection_model.collection:
            submit_job()
        else:
            self.create_collection(submit_job, default_collection_name)
