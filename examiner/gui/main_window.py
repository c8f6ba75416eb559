"""The main window, which creates the models and the views and connects them."""

from collections.abc import Callable
from pathlib import Path

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QIcon
from PySide6.QtWidgets import QDialog, QMainWindow, QMessageBox, QTabWidget

from examiner.core.resources import RESOURCE_DIRECTORY
from examiner.gui.actions import UserActions
from examiner.gui.error_reporting import show_error, show_errors_before_exit
from examiner.gui.menus import MenuBar, WindowCommands
from examiner.gui.models.collection_model import CollectionModel
from examiner.gui.models.examination_model import ExaminationModel
from examiner.gui.settings import add_recent_collection, restore_layout, save_layout
from examiner.gui.views.collection.view import CollectionView
from examiner.gui.views.examine.view import ExamineView
from examiner.gui.views.hands.view import HandsView
from examiner.gui.views.protocol import View
from examiner.gui.widgets.empty_state import EmptyStateWidget
from examiner.gui.widgets.factories import close_popup_menus, create_button, create_label, set_accessible_name
from examiner.gui.widgets.layouts import create_row, wrap_layout
from examiner.gui.widgets.method_selector import MethodSelector
from examiner.gui.widgets.status_bar import StatusBar
from examiner.gui.widgets.thumbnail_cache import ThumbnailCache
from examiner.services.cases.question import Question
from examiner.store.page_record import PageRecord

_DEFAULT_SIZE_PX = QSize(1366, 740)
_TAB_TITLES = ("Collection", "Examine", "Hands")
_TAB_FONT_SCALE = 1.2


class MainWindow(QMainWindow):
    """One tab per view, a menu bar and a status bar. Accepts dropped files and collections."""

    def __init__(self) -> None:
        super().__init__()
        self.setWindowTitle("Examiner")
        self.setWindowIcon(QIcon(str(RESOURCE_DIRECTORY / "icon.svg")))
        self.setAcceptDrops(True)

        self.collection_model = CollectionModel(self)
        self.examination = ExaminationModel(self.collection_model)
        self.user_actions = UserActions(self, self.collection_model, self.examination)

        thumbnails = ThumbnailCache(self.collection_model)
        self.collection_view = self._create_collection_view(thumbnails)
        self.examine_view = self._create_examine_view(thumbnails)
        self.hands_view = self._create_hands_view(thumbnails)
        self._views: tuple[View, ...] = (self.collection_view, self.examine_view, self.hands_view)

        self.method_selector = MethodSelector(self.collection_model)
        self.tabs = self._create_tabs()
        self.setCentralWidget(self.tabs)
        self.menu_bar = self._create_menu_bar()
        self.setMenuBar(self.menu_bar)
        self.status_bar = StatusBar(self.collection_model, self.user_actions.show_problems_dialog)
        self.setStatusBar(self.status_bar)

        self._connect_signals()
        self.resize(_DEFAULT_SIZE_PX)
        restore_layout(self)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent) -> None:
        """Open a dropped collection. Other paths are questioned pages in the Examine tab, and known pages elsewhere."""
        paths = [Path(url.toLocalFile()) for url in event.mimeData().urls() if url.isLocalFile()]
        event.setDropAction(Qt.DropAction.CopyAction)  # after a move, the file manager would delete the originals
        event.accept()
        if paths[0].suffix == ".examiner":
            self.collection_model.open_collection(paths[0])
        elif self.tabs.currentWidget() is self.examine_view:
            self.user_actions.open_questioned_pages(paths)
        else:
            self.user_actions.add_paths(paths)

    def closeEvent(self, event: QCloseEvent) -> None:
        """Save the layout, wait for pending writes, and show the errors of any that fail."""
        save_layout(self)
        self.hide()
        if errors := self.collection_model.close():
            show_errors_before_exit(self, errors)

    def _create_collection_view(self, thumbnails: ThumbnailCache) -> CollectionView:
        actions = self.user_actions
        empty_state = EmptyStateWidget(
            "Who wrote this?",
            "Begin with known handwriting: drop a folder of scans or a PDF here.\n"
            "With one folder for each writer, the folders' names become the writers' names.\n"
            "Everything stays on this computer.",
            {
                "Add a folder of scans…": actions.add_directory,
                "Open a collection…": actions.open_collection,
                "Compare two pages…": actions.compare_pages,
                "See a demo": actions.open_demo,
            },
        )
        toolbar_buttons = [
            create_button("Add a folder…", actions.add_directory),
            create_button("Add files…", actions.add_files),
            create_button("Open a questioned page…", actions.open_questioned_pages),
        ]
        return CollectionView(self.collection_model, thumbnails, toolbar_buttons, empty_state)

    def _create_examine_view(self, thumbnails: ThumbnailCache) -> ExamineView:
        actions = self.user_actions
        empty_state = EmptyStateWidget(
            "Open the page in question",
            "Drop a scan or a photograph here, and it is shown beside its closest matches.\n"
            "It is kept apart from the known writing.",
            {
                "Open a questioned page…": actions.open_questioned_pages,
                "Compare two pages…": actions.compare_pages,
            },
        )
        report_button = create_button("Report…", self._save_report)
        return ExamineView(self.examination, thumbnails, empty_state, actions.open_questioned_pages, report_button)

    def _create_hands_view(self, thumbnails: ThumbnailCache) -> HandsView:
        empty_state_actions: dict[str, Callable[[], object]] = {
            "Add a folder…": self.user_actions.add_directory,
            "Add a PDF…": self.user_actions.add_files,
            "Add from IIIF…": self.user_actions.add_manifest,
        }
        return HandsView(self.collection_model, thumbnails, empty_state_actions)

    def _create_tabs(self) -> QTabWidget:
        tabs = set_accessible_name(QTabWidget(), "Views")
        tabs.setDocumentMode(True)
        # A font and spaces instead of a style sheet, which would stop palette changes from reaching the views.
        tabs.tabBar().setFont(create_label(scale=_TAB_FONT_SCALE).font())
        for view, title in zip((self.collection_view, self.examine_view, self.hands_view), _TAB_TITLES, strict=True):
            tabs.addTab(view, f"    {title}    ")
        method_row = create_row(create_label("Method", wrap=False), self.method_selector, margin=3)
        tabs.setCornerWidget(wrap_layout(method_row))
        return tabs

    def _create_menu_bar(self) -> MenuBar:
        commands = WindowCommands(
            tab_titles=_TAB_TITLES,
            select_tab=self.tabs.setCurrentIndex,
            focus_search=self._focus_search,
            zoom_by=self.examine_view.zoom_by,
            fit_to_view=self.examine_view.fit_to_view,
            save_report=self._save_report,
            close_window=self.close,
        )
        return MenuBar(self.collection_model, self.user_actions, commands)

    def _connect_signals(self) -> None:
        self.collection_model.closing.connect(self._close_dialogs)
        self.collection_model.collection_opened.connect(self._on_collection_opened)
        self.collection_model.open_failed.connect(self.user_actions.show_open_error)
        self.collection_model.jobs.failed.connect(lambda error: show_error(self, error))
        self.examination.question_changed.connect(self._on_question_changed)
        self.collection_view.examination_requested.connect(self._examine_page)
        self.hands_view.examination_requested.connect(self._examine_page)
        self.examine_view.patch_selected.connect(self.hands_view.show_patch_instances)

    def _on_collection_opened(self) -> None:
        collection = self.collection_model.collection
        assert collection
        add_recent_collection(collection.folder)
        title_suffix = " (read-only)" if collection.read_only else ""
        self.setWindowTitle(f"{collection.name}{title_suffix} – Examiner")
        if not self.examination.question:
            self.tabs.setCurrentWidget(self.collection_view)

    def _on_question_changed(self) -> None:
        if self.examination.question:
            self.tabs.setCurrentWidget(self.examine_view)

    def _close_dialogs(self) -> None:
        """Close dialogs and menus. They hold page ids, which denote other pages in the next collection."""
        if not self.collection_model.collection:
            return
        close_popup_menus()
        for dialog in self.findChildren(QDialog):
            if dialog.isVisible() and not isinstance(dialog, QMessageBox):
                dialog.reject()

    def _examine_page(self, record: PageRecord) -> None:
        self.examination.set_question(Question((record,)))

    def _focus_search(self) -> None:
        self.tabs.setCurrentWidget(self.collection_view)
        self.collection_view.focus_search()

    def _save_report(self) -> None:
        """Save the report, including any notes that are still being typed."""
        for view in self._views:
            view.save_pending_edits()
        self.user_actions.save_report()
