"""The main window's menu bar."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from PySide6.QtGui import QAction, QKeySequence
from PySide6.QtWidgets import QMenu, QMenuBar

from examiner.gui.actions import UserActions
from examiner.gui.appearance import add_appearance_actions
from examiner.gui.models.collection_model import CollectionModel
from examiner.gui.settings import load_recent_collections
from examiner.gui.widgets.factories import add_menu_action

_ZOOM_IN_FACTOR = 1.25
_ZOOM_OUT_FACTOR = 0.8


@dataclass(frozen=True)
class WindowCommands:
    """The menu commands that act on the main window or its views. `UserActions` has the others."""

    tab_titles: tuple[str, ...]
    select_tab: Callable[[int], object]  # takes an index into tab_titles
    focus_search: Callable[[], object]
    zoom_by: Callable[[float], object]
    fit_to_view: Callable[[], object]
    save_report: Callable[[], object]
    close_window: Callable[[], object]


class MenuBar(QMenuBar):
    """Builds the menus, and keeps their titles and enabled states in step with the collection model."""

    def __init__(self, collection_model: CollectionModel, user_actions: UserActions, commands: WindowCommands) -> None:
        super().__init__()
        self._collection_model = collection_model
        self._user_actions = user_actions
        self._commands = commands
        self._collection_actions: list[QAction] = []  # disabled until a collection is open

        self._add_file_menu()
        self._add_edit_menu()
        self._add_view_menu()
        self._add_tools_menu()
        self._add_help_menu()

        collection_model.collection_opened.connect(self._enable_collection_actions)
        collection_model.history_changed.connect(self._update_history_actions)

    def _add_file_menu(self) -> None:
        actions = self._user_actions
        menu = self.addMenu("&File")
        _add_action(menu, "&New collection…", actions.create_collection, QKeySequence.StandardKey.New)
        _add_action(menu, "&Open a collection…", actions.open_collection, QKeySequence.StandardKey.Open)
        self.recent_menu = menu.addMenu("Open &recent")
        self.recent_menu.aboutToShow.connect(self._populate_recent_menu)
        menu.addSeparator()
        _add_action(menu, "Add a &folder…", actions.add_directory, "Ctrl+Shift+A")
        _add_action(menu, "&Add files…", actions.add_files, "Ctrl+I")
        _add_action(menu, "Add from &IIIF…", actions.add_manifest)
        menu.addSeparator()
        _add_action(menu, "Open a questioned &page…", actions.open_questioned_pages, "Ctrl+E")
        _add_action(menu, "&Compare two pages…", actions.compare_pages)
        _add_action(menu, "Save a repor&t…", self._commands.save_report, QKeySequence.StandardKey.Print)
        self._add_collection_action(menu, "E&xport vectors…", actions.export_vectors)
        menu.addSeparator()
        _add_action(menu, "&Quit", self._commands.close_window, QKeySequence.StandardKey.Quit)

    def _add_edit_menu(self) -> None:
        menu = self.addMenu("&Edit")
        # setShortcuts binds all of the platform's key sequences, such as both Ctrl+Y and Ctrl+Shift+Z.
        self._undo_action = _add_action(menu, "&Undo", self._collection_model.undo)
        self._undo_action.setShortcuts(QKeySequence.StandardKey.Undo)
        self._redo_action = _add_action(menu, "&Redo", self._collection_model.redo)
        self._redo_action.setShortcuts(QKeySequence.StandardKey.Redo)
        self._update_history_actions(None, None)
        self._add_collection_action(
            menu, "&Search the collection", self._commands.focus_search, QKeySequence.StandardKey.Find
        )

    def _add_view_menu(self) -> None:
        commands = self._commands
        menu = self.addMenu("&View")
        for index, title in enumerate(commands.tab_titles):
            _add_action(menu, title, partial(commands.select_tab, index), f"Ctrl+{index + 1}")
        menu.addSeparator()
        _add_action(menu, "Zoom &in", partial(commands.zoom_by, _ZOOM_IN_FACTOR), QKeySequence.StandardKey.ZoomIn)
        _add_action(menu, "Zoom &out", partial(commands.zoom_by, _ZOOM_OUT_FACTOR), QKeySequence.StandardKey.ZoomOut)
        _add_action(menu, "&Fit the writing", commands.fit_to_view, "Ctrl+0")
        add_appearance_actions(menu.addMenu("&Appearance"))

    def _add_tools_menu(self) -> None:
        actions = self._user_actions
        menu = self.addMenu("&Tools")
        self._add_collection_action(menu, "Compare and pool &questioned pages…", actions.show_questioned_pages_dialog)
        self._add_collection_action(menu, "Find this hand in another &collection…", actions.search_other_collection)
        self._add_collection_action(menu, "&Evaluate methods…", actions.show_evaluate_dialog)
        self._add_collection_action(menu, "&Train a model…", actions.show_train_dialog)
        self._add_collection_action(menu, "Audit &log…", actions.show_audit_log_dialog, "Ctrl+L")
        self._add_collection_action(menu, "Find &moved originals…", actions.relocate_originals)
        _add_action(menu, "&Recover unlisted originals…", actions.recover_originals)

    def _add_help_menu(self) -> None:
        menu = self.addMenu("&Help")
        _add_action(menu, "See a &demo", self._user_actions.open_demo)
        _add_action(menu, "&About Examiner", self._user_actions.show_about_message)

    def _add_collection_action(
        self, menu: QMenu, title: str, callback: Callable[[], object], shortcut: QKeySequence.StandardKey | str = ""
    ) -> None:
        """Add an action that is disabled until a collection is open."""
        action = _add_action(menu, title, callback, shortcut)
        action.setEnabled(False)
        self._collection_actions.append(action)

    def _enable_collection_actions(self) -> None:
        for action in self._collection_actions:
            action.setEnabled(True)

    def _populate_recent_menu(self) -> None:
        self.recent_menu.clear()
        for directory in load_recent_collections():
            open_collection = partial(self._collection_model.open_collection, Path(directory))
            add_menu_action(self.recent_menu, directory, open_collection)

    def _update_history_actions(self, undo_title: str | None, redo_title: str | None) -> None:
        _update_history_action(self._undo_action, "&Undo", undo_title)
        _update_history_action(self._redo_action, "&Redo", redo_title)


def _add_action(
    menu: QMenu, title: str, callback: Callable[[], object], shortcut: QKeySequence.StandardKey | str = ""
) -> QAction:
    action = menu.addAction(title)
    action.setShortcut(QKeySequence(shortcut))
    action.triggered.connect(lambda: callback())  # the lambda discards the signal's `checked` argument
    return action


def _update_history_action(action: QAction, verb: str, step_title: str | None) -> None:
    """Name the step that `action` would undo or redo, or disable `action` if `step_title` is None."""
    action.setText(f"{verb} {step_title}" if step_title else verb)
    action.setEnabled(step_title is not None)
