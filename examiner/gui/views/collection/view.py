"""The Collection tab: the known pages, grouped by writer."""

from functools import partial

from PySide6.QtCore import QSize, Qt, Signal
from PySide6.QtGui import QKeySequence, QShortcut
from PySide6.QtWidgets import QLineEdit, QPushButton, QSplitter, QStackedWidget, QWidget

from examiner.gui.models.collection_model import CollectionModel
from examiner.gui.models.job_runner import JobQueue
from examiner.gui.views.collection.grouping import NO_WRITER_LABEL, GroupedPages, group_pages_by_writer
from examiner.gui.widgets import colors
from examiner.gui.widgets.card_list import Card, CardList
from examiner.gui.widgets.factories import allow_shrinking, create_button, create_label, set_accessible_name
from examiner.gui.widgets.layouts import create_column, create_row, wrap_in_scroll_area, wrap_layout
from examiner.gui.widgets.metadata_form import MetadataForm
from examiner.gui.widgets.thumbnail_cache import ThumbnailCache
from examiner.services.identification.outliers import find_outlier_pages
from examiner.store.page_record import PageRecord

_CARD_SIZE_PX = QSize(172, 196)
_INITIAL_GRID_WIDTH_PX = 1000
_SIDE_PANEL_WIDTH_PX = 280
_FORM_FIELD_NAMES = ("writer", "exhibit", "date", "obtained", "shelfmark", "folio", "quire", "attribution", "notes")


class CollectionView(QWidget):
    """A searchable grid of the known pages, beside a form for the selected pages' metadata."""

    examination_requested = Signal(object)  # the PageRecord to open in the Examine tab

    def __init__(
        self,
        collection_model: CollectionModel,
        thumbnails: ThumbnailCache,
        toolbar_buttons: list[QPushButton],
        empty_state: QWidget,
    ) -> None:
        """`toolbar_buttons` precede the search field. `empty_state` is shown while there are no known pages."""
        super().__init__()
        self._collection_model = collection_model
        self._outlier_page_ids: set[int] = set()  # pages that are dissimilar to their writer's other pages

        self.search_editor = set_accessible_name(QLineEdit(), "Search")
        self.search_editor.setPlaceholderText("Search names, writers and notes")
        self.search_editor.setClearButtonEnabled(True)
        self.count_label = create_label(muted=True, wrap=False)
        self.grid = CardList("Known pages", thumbnails, _CARD_SIZE_PX, wrap=True)
        self.grid.setSelectionMode(CardList.SelectionMode.ExtendedSelection)
        self.title_label = allow_shrinking(create_label(bold=True))
        self.outlier_label = create_label("⚠ This page is unlike its writer's other pages. Check its label.")
        self.metadata_form = MetadataForm(collection_model, _FORM_FIELD_NAMES)
        self._examine_button = create_button("Find this hand", self._examine_selected_page, "Open the page in Examine")
        self._remove_button = create_button(
            "Remove", self.remove_selected_pages, "Can be undone until the collection is closed"
        )

        content = self._create_content(toolbar_buttons)
        self._stack = QStackedWidget()
        self._stack.addWidget(empty_state)
        self._stack.addWidget(content)
        self.setLayout(create_column(self._stack))

        self._add_shortcuts()
        self._connect_signals()
        self._update_side_panel()

    def save_pending_edits(self) -> None:
        self.metadata_form.save_pending_edits()

    def focus_search(self) -> None:
        self.search_editor.setFocus()

    def remove_selected_pages(self) -> None:
        if records := self.grid.get_selected_records():
            self._collection_model.remove_pages(records)

    def _create_content(self, toolbar_buttons: list[QPushButton]) -> QWidget:
        button_row = create_row(self._examine_button, self._remove_button)
        side_layout = create_column(
            self.title_label, self.outlier_label, self.metadata_form, button_row, None, margin=8
        )
        side_panel = wrap_in_scroll_area(wrap_layout(side_layout))
        side_panel.setMinimumWidth(_SIDE_PANEL_WIDTH_PX)

        splitter = QSplitter()
        splitter.setObjectName("collection")  # part of its settings key
        splitter.setChildrenCollapsible(False)
        splitter.addWidget(self.grid)
        splitter.addWidget(side_panel)
        splitter.setStretchFactor(0, 1)
        splitter.setSizes([_INITIAL_GRID_WIDTH_PX, _SIDE_PANEL_WIDTH_PX])

        layout = create_column(create_row(*toolbar_buttons, self.search_editor, self.count_label), margin=6)
        layout.addWidget(splitter, stretch=1)
        return wrap_layout(layout)

    def _add_shortcuts(self) -> None:
        remove_shortcut = QShortcut(QKeySequence.StandardKey.Delete, self.grid)
        remove_shortcut.setContext(Qt.ShortcutContext.WidgetShortcut)
        remove_shortcut.activated.connect(self.remove_selected_pages)
        rename_shortcut = QShortcut(QKeySequence("F2"), self)
        rename_shortcut.activated.connect(self.metadata_form.editors["writer"].setFocus)

    def _connect_signals(self) -> None:
        self._collection_model.collection_opened.connect(self._clear_pages)
        self._collection_model.pages_changed.connect(self._submit_grouping_job)
        self._collection_model.pages_changed.connect(self._submit_outlier_job)
        self.search_editor.textChanged.connect(self._submit_grouping_job)
        self.grid.selection_changed_by_user.connect(self._update_side_panel)
        self.grid.activated.connect(self._examine_selected_page)

    def _clear_pages(self) -> None:
        self.grid.clear_cards()
        self._outlier_page_ids = set()
        self.count_label.clear()
        self.search_editor.clear()
        self._update_side_panel()

    def _examine_selected_page(self) -> None:
        if records := self.grid.get_selected_records():
            self.examination_requested.emit(records[0])

    def _submit_grouping_job(self) -> None:
        records = tuple(self._collection_model.known_pages.values())
        search_text = self.search_editor.text()
        self._stack.setCurrentIndex(1 if records else 0)
        self._collection_model.jobs.submit_latest(
            "group known pages", lambda _: group_pages_by_writer(records, search_text), self._show_pages
        )

    def _show_pages(self, pages: GroupedPages) -> None:
        self.grid.show_cards(pages.records, pages.accessible_names, partial(self._create_card, pages))
        total_count = len(self._collection_model.known_pages)
        page_count_text = f"{len(pages.records):,}"
        if len(pages.records) != total_count:
            page_count_text += f" of {total_count:,}"
        self.count_label.setText(f"{page_count_text} pages, {pages.writer_count:,} writers")
        self._update_side_panel()

    def _create_card(self, pages: GroupedPages, row: int) -> Card:
        record = pages.records[row]
        starts_group = row == 0 or pages.records[row - 1].writer != record.writer
        heading = record.writer or NO_WRITER_LABEL
        if starts_group:
            heading += f" ({pages.page_count_by_writer[record.writer]:,})"
        caption = record.folio or record.title
        if record.id in self._outlier_page_ids:
            caption = f"⚠ {caption}"
        color = colors.get_series_color(pages.index_by_writer[record.writer]) if record.writer else colors.NEUTRAL
        return Card(heading, color, caption, starts_group)

    def _submit_outlier_job(self) -> None:
        """Look for mislabeled pages, unless a batch job is running. The listing is reloaded when that finishes."""
        collection = self._collection_model.collection
        jobs = self._collection_model.jobs
        if collection and not jobs.has_batch_job:
            jobs.submit_latest(
                "find outlier pages",
                lambda _: find_outlier_pages(collection),
                self._mark_outliers,
                queue=JobQueue.BACKGROUND,
            )

    def _mark_outliers(self, records: list[PageRecord]) -> None:
        self._outlier_page_ids = {record.id for record in records}
        self.grid.viewport().update()
        self._update_side_panel()

    def _update_side_panel(self) -> None:
        records = [self._collection_model.get_latest_record(record) for record in self.grid.get_selected_records()]
        is_single_page = len(records) == 1
        self.metadata_form.show_records(records)
        if is_single_page:
            self.title_label.setText(records[0].title)
        elif records:
            self.title_label.setText(f"{len(records):,} pages")
        else:
            self.title_label.setText("Select pages to name their writer")
        self.outlier_label.setVisible(is_single_page and records[0].id in self._outlier_page_ids)
        self._examine_button.setEnabled(is_single_page)
        self._remove_button.setEnabled(bool(records))
