"""A plot that follows the window's palette, and can be saved as a figure for print."""

import logging
from pathlib import Path

import pyqtgraph as pg
from PySide6.QtCore import QBuffer, QEvent, QRectF, Qt
from PySide6.QtGui import QColor, QContextMenuEvent, QImage, QImageWriter, QPainter
from PySide6.QtSvg import QSvgGenerator
from PySide6.QtWidgets import QMenu

from examiner.gui.widgets import prompts
from examiner.services.export import open_output_file, require_suffix

_logger = logging.getLogger(__name__)

_PNG_SCALE = 4  # image pixels per widget pixel
_PNG_DOTS_PER_METER = 11811  # 300 dpi


class ThemedPlot(pg.PlotWidget):
    """A plot without panning or zooming. `name` is its accessible name and the default name of its saved figure."""

    def __init__(self, name: str, has_axes: bool = True) -> None:
        super().__init__(enableMenu=False)
        self.setAccessibleName(name)
        self.setAntialiasing(True)
        self.hideButtons()
        self.setMouseEnabled(x=False, y=False)
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.getPlotItem().showAxes((has_axes, False, False, has_axes))  # left, top, right, bottom
        self.apply_palette()

    def changeEvent(self, event: QEvent) -> None:
        # The event can arrive during construction, when PlotWidget.__getattr__ would recurse to look up `plotItem`.
        if event.type() == QEvent.Type.PaletteChange and vars(self).get("plotItem"):
            self.apply_palette()
        super().changeEvent(event)

    def contextMenuEvent(self, event: QContextMenuEvent) -> None:
        menu = QMenu(self)
        menu.addAction("Save as SVG or PNG…", self.prompt_and_save)
        menu.popup(event.globalPos())

    def apply_palette(self) -> None:
        """Color the background, the axes and the legend from the widget's palette."""
        self._set_theme_colors(self.palette().base().color(), self.palette().text().color())

    def prompt_and_save(self) -> None:
        """Prompt for a path, and save the figure there."""
        default_name = f"{self.accessibleName()}.svg"
        if path := prompts.prompt_for_save_path(self, "Save the figure", default_name, "Figures (*.svg *.png)"):
            # The dialog has confirmed overwriting, but a PNG may be an original that was added in place.
            self.save(path, overwrite=path.suffix.lower() == ".svg")

    def save(self, path: Path, overwrite: bool = False) -> None:
        """Write the plot to `path`, black on white, as SVG or PNG according to its suffix."""
        require_suffix(path, ".svg", ".png")
        buffer = QBuffer()
        buffer.open(QBuffer.OpenModeFlag.WriteOnly)
        self._set_theme_colors(QColor("white"), QColor("black"))
        if path.suffix.lower() == ".svg":
            self._render_svg(buffer)
        else:
            self._render_png(buffer)
        self.apply_palette()
        with open_output_file(path, overwrite) as file:
            file.write(buffer.data().data())
        _logger.debug("Saved a figure of %d bytes", buffer.size())

    def _set_theme_colors(self, background: QColor, foreground: QColor) -> None:
        self.setBackground(background)
        for side in ("left", "bottom", "right", "top"):
            self.getAxis(side).setPen(foreground)
            self.getAxis(side).setTextPen(foreground)
        if legend := self.getPlotItem().legend:
            legend.setLabelTextColor(foreground)
            for _, label in legend.items:
                label.setText(label.text, color=foreground)

    def _render_svg(self, buffer: QBuffer) -> None:
        """Render through QSvgGenerator, because pyqtgraph's own SVG exporter raises with Qt 6.12."""
        generator = QSvgGenerator()
        generator.setOutputDevice(buffer)
        generator.setResolution(self.logicalDpiX())
        generator.setSize(self.size())
        generator.setViewBox(self.rect())
        with QPainter(generator) as painter:
            self.scene().render(painter, QRectF(self.rect()), QRectF(self.rect()))

    def _render_png(self, buffer: QBuffer) -> None:
        image = QImage(self.size() * _PNG_SCALE, QImage.Format.Format_RGB32)
        image.setDevicePixelRatio(_PNG_SCALE)
        image.fill("white")
        with QPainter(image) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            self.scene().render(painter, QRectF(self.rect()), QRectF(self.rect()))
        # Set after painting, because the resolution would otherwise scale the fonts.
        image.setDotsPerMeterX(_PNG_DOTS_PER_METER)
        image.setDotsPerMeterY(_PNG_DOTS_PER_METER)
        QImageWriter(buffer, b"PNG").write(image)
