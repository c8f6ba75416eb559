"""A list view that shows pages as cards with thumbnails, in a grid or in a single row."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from PySide6.QtCore import (
    QItemSelection,
    QItemSelectionModel,
    QModelIndex,
    QPersistentModelIndex,
    QRect,
    QSize,
    QStringListModel,
    Qt,
    Signal,
)
from PySide6.QtGui import QColor, QFont, QPainter, QPen, QPixmap
from PySide6.QtWidgets import QListView, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from examiner.gui.widgets import colors
from examiner.gui.widgets.thumbnail_cache import ThumbnailCache
from examiner.store.page_record import PageRecord

type _ModelIndex = QModelIndex | QPersistentModelIndex

_FRAME_ALLOWANCE_PX = 4  # added to the height of a single row
_GROUP_GAP_PX = 5
_LINE_PADDING_PX = 4
_TEXT_INDENT_PX = 5
_BAR_HEIGHT_PX = 4
_SELECTION_PEN_WIDTH_PX = 3
_BACKGROUND_ALPHA = 22
_HEADING_ALPHA = 70


@dataclass(frozen=True)
class Card:
    """What is drawn around one page's thumbnail."""

    heading: str
    color: QColor
    caption: str
    starts_group: bool = True  # if so, the heading is bold and a gap precedes the card
    bar_fraction: float | None = None  # the length of a bar under the heading, as a fraction of the card's width


class CardList(QListView):
    """The Qt model holds only the accessible names. A `Card` is created when it is painted, so long lists are cheap."""

    selection_changed_by_user = Signal()  # not emitted for `select_rows` or `show_cards`

    def __init__(self, name: str, thumbnails: ThumbnailCache, card_size: QSize, wrap: bool) -> None:
        """`name` is the accessible name. With `wrap` the cards form a grid, and otherwise one scrolling row."""
        super().__init__()
        self.records: Sequence[PageRecord] = []
        self.thumbnails = thumbnails
        self.card_size = card_size
        self._create_card: Callable[[int], Card] = _create_blank_card
        self._names_model = QStringListModel(self)
        self._is_updating_selection = False

        self.setAccessibleName(name)
        self.setFlow(self.Flow.LeftToRight)
        self.setUniformItemSizes(True)
        self.setResizeMode(self.ResizeMode.Adjust)
        self.setModel(self._names_model)
        self.setItemDelegate(_CardDelegate(self))
        self.setWrapping(wrap)
        self.setEditTriggers(self.EditTrigger.NoEditTriggers)
        self.setVerticalScrollMode(self.ScrollMode.ScrollPerPixel)
        self.setHorizontalScrollMode(self.ScrollMode.ScrollPerPixel)
        if not wrap:
            self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
            scroll_bar_height = self.horizontalScrollBar().sizeHint().height()
            self.setFixedHeight(card_size.height() + scroll_bar_height + _FRAME_ALLOWANCE_PX)

        thumbnails.thumbnails_loaded.connect(self.viewport().update)
        self.selectionModel().selectionChanged.connect(self._on_selection_changed)

    def show_cards(
        self, records: Sequence[PageRecord], accessible_names: list[str], create_card: Callable[[int], Card]
    ) -> None:
        """Replace the contents, keeping the same pages selected and the same scroll position.

        Args:
            records: One page per row.
            accessible_names: What a screen reader announces for each row.
            create_card: Returns the card for a row index. It is called on every repaint.
        """
        selected_keys = {record.key for record in self.get_selected_records()}
        scroll_x = self.horizontalScrollBar().value()
        scroll_y = self.verticalScrollBar().value()

        self.records = records
        self._create_card = create_card
        self._is_updating_selection = True  # until select_rows returns
        self._names_model.setStringList(accessible_names)
        selected_rows = []
        if selected_keys:
            selected_rows = [row for row, record in enumerate(records) if record.key in selected_keys]
        self.select_rows(selected_rows, scroll_into_view=False)

        if scroll_x or scroll_y:
            self.doItemsLayout()  # updates the ranges of the scroll bars
            self.verticalScrollBar().setValue(scroll_y)
            self.horizontalScrollBar().setValue(scroll_x)

    def clear_cards(self) -> None:
        self.show_cards([], [], _create_blank_card)

    def get_card(self, row: int) -> Card:
        return self._create_card(row)

    def get_selected_rows(self) -> list[int]:
        """Return the selected row indices in ascending order."""
        row_ranges = self.selectionModel().selection().toList()
        return sorted(row for row_range in row_ranges for row in range(row_range.top(), row_range.bottom() + 1))

    def get_selected_records(self) -> list[PageRecord]:
        return [self.records[row] for row in self.get_selected_rows()]

    def select_rows(self, rows: Sequence[int], scroll_into_view: bool = True) -> None:
        """Select exactly `rows` and make the first one current, without emitting `selection_changed_by_user`."""
        selection = QItemSelection()
        for first_row, last_row in _find_consecutive_ranges(rows):
            selection.select(self._names_model.index(first_row), self._names_model.index(last_row))
        self._is_updating_selection = True
        self.setAutoScroll(scroll_into_view)
        if rows:
            current_index = self._names_model.index(rows[0])
            self.selectionModel().setCurrentIndex(current_index, QItemSelectionModel.SelectionFlag.NoUpdate)
        self.selectionModel().select(selection, QItemSelectionModel.SelectionFlag.ClearAndSelect)
        self.setAutoScroll(True)
        self._is_updating_selection = False

    def _on_selection_changed(self) -> None:
        if not self._is_updating_selection:
            self.selection_changed_by_user.emit()


def _create_blank_card(row: int) -> Card:
    return Card("", colors.NEUTRAL, "")


def _find_consecutive_ranges(rows: Sequence[int]) -> list[tuple[int, int]]:
    """Return the inclusive (first, last) bounds of each run of consecutive values in `rows`."""
    row_set = set(rows)
    first_rows = sorted(row for row in row_set if row - 1 not in row_set)
    last_rows = sorted(row for row in row_set if row + 1 not in row_set)
    return list(zip(first_rows, last_rows, strict=True))


class _CardDelegate(QStyledItemDelegate):
    """Paints a card: from top to bottom, the heading, the optional bar, the thumbnail and the caption."""

    def __init__(self, view: CardList) -> None:
        super().__init__(view)
        self._view = view

    def sizeHint(self, option: QStyleOptionViewItem, index: _ModelIndex) -> QSize:
        return self._view.card_size

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: _ModelIndex) -> None:
        card = self._view.get_card(index.row())
        line_height = option.fontMetrics.height() + _LINE_PADDING_PX
        left_gap = _GROUP_GAP_PX if card.starts_group else 0
        card_rect = option.rect.adjusted(left_gap, 4, 0, -3)
        heading_rect = QRect(card_rect.left(), card_rect.top(), card_rect.width(), line_height)
        caption_rect = QRect(card_rect.left(), card_rect.bottom() - line_height, card_rect.width(), line_height)
        thumbnail_rect = option.rect.adjusted(9, line_height + 10, -4, -line_height - 6)

        painter.save()
        painter.fillRect(card_rect, colors.apply_alpha(card.color, _BACKGROUND_ALPHA))
        painter.fillRect(heading_rect, colors.apply_alpha(card.color, _HEADING_ALPHA))
        if card.bar_fraction is not None:
            bar_width = round(heading_rect.width() * card.bar_fraction)
            bar_rect = QRect(heading_rect.left(), heading_rect.bottom() + 1, bar_width, _BAR_HEIGHT_PX)
            painter.fillRect(bar_rect, card.color)
        if pixmap := self._view.thumbnails.get_pixmap(self._view.records[index.row()]):
            _draw_centered_pixmap(painter, pixmap, thumbnail_rect)
        painter.setPen(option.palette.text().color())
        _draw_elided_text(painter, card.heading, heading_rect, option.font, bold=card.starts_group)
        _draw_elided_text(painter, card.caption, caption_rect, option.font, bold=False)
        if option.state & QStyle.StateFlag.State_Selected:
            painter.setPen(QPen(option.palette.highlight().color(), _SELECTION_PEN_WIDTH_PX))
            painter.drawRect(card_rect.adjusted(1, 1, -2, -1))
        painter.restore()


def _draw_centered_pixmap(painter: QPainter, pixmap: QPixmap, bounds: QRect) -> None:
    """Draw `pixmap` as large as fits in `bounds`, keeping its aspect ratio."""
    target_rect = QRect(bounds.topLeft(), pixmap.size().scaled(bounds.size(), Qt.AspectRatioMode.KeepAspectRatio))
    target_rect.moveCenter(bounds.center())
    painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
    painter.drawPixmap(target_rect, pixmap)


def _draw_elided_text(painter: QPainter, text: str, bounds: QRect, base_font: QFont, *, bold: bool) -> None:
    font = QFont(base_font)
    font.setBold(bold)
    painter.setFont(font)
    max_width = bounds.width() - 2 * _TEXT_INDENT_PX
    elided_text = painter.fontMetrics().elidedText(text, Qt.TextElideMode.ElideMiddle, max_width)
    painter.drawText(bounds.adjusted(_TEXT_INDENT_PX, 0, -3, 0), Qt.AlignmentFlag.AlignVCenter, elided_text)
