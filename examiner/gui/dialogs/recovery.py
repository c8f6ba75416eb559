"""Recover the unlisted originals of a collection, including one whose catalog cannot be opened."""

from functools import partial
from pathlib import Path

from PySide6.QtWidgets import QMessageBox, QWidget

from examiner.gui.models.collection_model import CollectionModel
from examiner.gui.widgets.factories import create_message_box
from examiner.gui.widgets.prompts import show_message
from examiner.services.ingest.recover import Recovery, recover_originals

_MAX_LISTED_SKIP_COUNT = 10


def offer_recovery(window: QWidget, collection_model: CollectionModel, directory: Path) -> None:
    """Explain that the catalog in `directory` is unusable, with a button that starts the recovery."""
    text = (
        f"The catalogue of {directory.name} is damaged or missing, so the collection cannot be opened. "
        "Its originals have not been touched.\n\n"
        "If you have a backup of catalogue.sqlite, cancel and put it back first: only it has the writers and notes. "
        "Then choose Tools ▸ Recover unlisted originals.\n\n"
        "Without a backup, Recover sets the damaged catalogue aside and takes the originals in as unlabelled pages."
    )
    message_box = create_message_box(window, text, QMessageBox.Icon.Warning)
    recover_button = message_box.addButton("Recover", QMessageBox.ButtonRole.AcceptRole)
    recover_button.clicked.connect(lambda: start_recovery(window, collection_model, directory))
    cancel_button = message_box.addButton(QMessageBox.StandardButton.Cancel)
    message_box.setDefaultButton(cancel_button)
    message_box.open()


def start_recovery(window: QWidget, collection_model: CollectionModel, directory: Path) -> None:
    """Recover the collection in `directory` in a batch job, then open it and show the outcome."""

    def on_recovered(recovery: Recovery) -> None:
        skipped_lines = [str(skipped) for skipped in recovery.skipped[:_MAX_LISTED_SKIP_COUNT]]
        text = "\n".join([recovery.summary, *skipped_lines])
        collection = collection_model.collection
        is_open = collection is not None and collection.folder == directory
        if is_open and not recovery.damaged_catalog_path:
            show_message(window, text)
        else:
            collection_model.open_collection(directory, on_opened=lambda: show_message(window, text))

    collection_model.jobs.submit_batch("Recovering", partial(recover_originals, directory), on_recovered)
