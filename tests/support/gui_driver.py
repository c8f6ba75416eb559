"""Drive the real main window with mouse, keyboard and drop events. Only the file dialogs are stubbed."""

from PySide6.QtCore import QMimeData, QPoint, QPointF, Qt, QUrl
from PySide6.QtGui import QAction, QDropEvent
from PySide6.QtWidgets import QAbstractButton

from examiner.gui.widgets import prompts

LEFT_BUTTON = Qt.MouseButton.LeftButton
JOB_TIMEOUT_MS = 120_000

# A check box or a radio button responds only on its indicator and its text, which start at its left edge.
_CLICK_OFFSET_PX = 8


class GuiDriver:
    """Each method that simulates an input returns when the jobs that it started have finished.

    `errors` collects every error that the window reports. A test must remove those that it expects.
    """

    def __init__(self, window, qtbot, monkeypatch):
        self.window = window
        self.qtbot = qtbot
        self.collection_model = window.collection_model
        self.examination = window.examination
        self.collection_view = window.collection_view
        self.examine_view = window.examine_view
        self.hands_view = window.hands_view
        self.errors = []
        self._monkeypatch = monkeypatch
        self.collection_model.jobs.failed.connect(self.errors.append)

    @property
    def verdict_headline(self):
        """The verdict's headline in the Examine tab."""
        return self.examine_view.evidence_panel.verdict_card.headline_label.text()

    def wait_until_idle(self):
        """Process events until no job is pending."""
        self.qtbot.wait(1)
        self.qtbot.waitUntil(lambda: not self.collection_model.jobs.is_busy, timeout=JOB_TIMEOUT_MS)

    def open_collection(self, directory):
        """Open the collection in `directory`."""
        self.collection_model.open_collection(directory)
        self.wait_until_idle()

    def stub_file_dialog(self, function_name, *results):
        """Replace `prompts.<function_name>` with a function that returns the next of `results` on each call."""
        remaining_results = list(results)
        self._monkeypatch.setattr(prompts, function_name, lambda *_: remaining_results.pop(0))

    def drop_paths(self, *paths):
        """Drop `paths` on the window."""
        mime_data = QMimeData()
        mime_data.setUrls([QUrl.fromLocalFile(path) for path in paths])
        event = QDropEvent(QPointF(), Qt.DropAction.CopyAction, mime_data, LEFT_BUTTON, Qt.KeyboardModifier.NoModifier)
        self.window.dropEvent(event)
        self.wait_until_idle()

    def find_dialog(self, dialog_class):
        """Return the first visible dialog of `dialog_class`."""
        return next(dialog for dialog in self.window.findChildren(dialog_class) if dialog.isVisible())

    def click_button(self, text, within=None):
        """Click the visible button labeled `text`, in the widget `within` or anywhere in the window."""
        buttons = (within or self.window).findChildren(QAbstractButton)
        button = next(button for button in buttons if button.isVisible() and _get_plain_text(button) == text)
        self.qtbot.mouseClick(button, LEFT_BUTTON, pos=QPoint(_CLICK_OFFSET_PX, button.height() // 2))
        self.wait_until_idle()

    def trigger_menu_action(self, text_prefix):
        """Trigger the first menu action whose text starts with `text_prefix`."""
        actions = self.window.findChildren(QAction)
        action = next(action for action in actions if _get_plain_text(action).startswith(text_prefix))
        action.trigger()
        self.wait_until_idle()

    def type_text(self, editor, text):
        """Type `text` into `editor` and finish editing."""
        self.qtbot.keyClicks(editor, text)
        editor.editingFinished.emit()
        self.wait_until_idle()

    def drag_mouse(self, pane, start, end):
        """Drag the mouse in `pane` from `start` to `end`, which are (x, y) in page pixels."""
        canvas = pane.canvas
        start_position = canvas.mapFromScene(*start)
        end_position = canvas.mapFromScene(*end)
        self.qtbot.mousePress(canvas.viewport(), LEFT_BUTTON, pos=start_position)
        self.qtbot.mouseRelease(canvas.viewport(), LEFT_BUTTON, pos=end_position)
        self.wait_until_idle()

    def select_known_page(self, row):
        """Select the card at `row` in the Collection tab."""
        grid = self.collection_view.grid
        grid.setCurrentIndex(grid.model().index(row))


def _get_plain_text(button_or_action):
    """Return the text without mnemonic markers."""
    return button_or_action.text().replace("&", "")
