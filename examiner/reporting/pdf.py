"""Render HTML to PDF with Qt's text engine, which shapes every script that has a font. No display is needed."""

import sys
from collections.abc import Mapping

import numpy as np
from PySide6.QtCore import QBuffer, QEventLoop, QMarginsF, QRectF, QSizeF, Qt, QUrl
from PySide6.QtGui import (
    QAbstractTextDocumentLayout,
    QColor,
    QFont,
    QGuiApplication,
    QImage,
    QPageLayout,
    QPageSize,
    QPainter,
    QPalette,
    QPdfWriter,
    QTextDocument,
)

FONT_FAMILIES = ("Noto Sans", "Segoe UI", "Helvetica Neue", "DejaVu Sans")  # in order of preference
_FONT_SIZE_POINTS = 9
_RESOLUTION_DPI = 96
_MARGINS_POINTS = QMarginsF(56, 48, 56, 36)  # left, top, right, bottom
_FOOTER_HEIGHT_PIXELS = 28
_FOOTER_COLOR = "#666666"


def ensure_qt_application() -> None:
    """Create a QGuiApplication if the process has none. Qt cannot load fonts without one."""
    if QGuiApplication.instance():
        return
    arguments = ["examiner"]
    # On other systems the offscreen platform has no fonts, and the native platform needs no display.
    if sys.platform == "linux":
        arguments += ["-platform", "offscreen"]
    QGuiApplication(arguments)


def render_pdf(html: str, images: Mapping[str, np.ndarray], title: str) -> bytes:
    """Lay out `html` on A4 pages, and return the PDF file's content. May run on a worker thread.

    Args:
        html: A document in Qt's subset of HTML and CSS.
        images: C-contiguous uint8 RGB images of shape (height, width, 3), by their `src` attribute in `html`.
        title: The PDF's title, which is also printed in each page's footer.
    """
    ensure_qt_application()
    QEventLoop()  # Gives a worker thread the event dispatcher that the text layout's timers need.
    buffer = QBuffer()
    buffer.open(QBuffer.OpenModeFlag.WriteOnly)
    pdf_writer = _create_pdf_writer(buffer, title)
    document = _create_document(html, images, pdf_writer)
    with QPainter(pdf_writer) as painter:
        painter.setRenderHint(QPainter.RenderHint.LosslessImageRendering)  # The default is JPEG.
        for page_index in range(document.pageCount()):
            if page_index > 0:
                pdf_writer.newPage()
            _paint_page_body(painter, document, page_index)
            _paint_footer(painter, document, f"{title}  ·  page {page_index + 1} of {document.pageCount()}")
    return bytes(buffer.data().data())


def _create_pdf_writer(buffer: QBuffer, title: str) -> QPdfWriter:
    pdf_writer = QPdfWriter(buffer)
    pdf_writer.setTitle(title)
    pdf_writer.setCreator("Examiner")
    pdf_writer.setResolution(_RESOLUTION_DPI)
    page_size = QPageSize(QPageSize.PageSizeId.A4)
    pdf_writer.setPageLayout(QPageLayout(page_size, QPageLayout.Orientation.Portrait, _MARGINS_POINTS))
    return pdf_writer


def _create_document(html: str, images: Mapping[str, np.ndarray], pdf_writer: QPdfWriter) -> QTextDocument:
    """Return `html` as a document that is paginated for the area of `pdf_writer` above the footer."""
    font = QFont(list(FONT_FAMILIES), _FONT_SIZE_POINTS)
    font.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
    document = QTextDocument()
    document.documentLayout().setPaintDevice(pdf_writer)
    document.setDefaultFont(font)
    document.setUseDesignMetrics(True)
    document.setDocumentMargin(0)
    for name, pixels in images.items():
        height, width, _ = pixels.shape
        image = QImage(pixels.data, width, height, pixels.strides[0], QImage.Format.Format_RGB888)
        document.addResource(QTextDocument.ResourceType.ImageResource, QUrl(name), image.copy())
    document.setHtml(html)
    document.setPageSize(QSizeF(pdf_writer.width(), pdf_writer.height() - _FOOTER_HEIGHT_PIXELS))
    return document


def _paint_page_body(painter: QPainter, document: QTextDocument, page_index: int) -> None:
    body_size = document.pageSize()
    top = page_index * body_size.height()
    context = QAbstractTextDocumentLayout.PaintContext()
    context.palette = QPalette(QColor("white"))  # Gives black text, even if the window has a dark theme.
    context.clip = QRectF(0, top, body_size.width(), body_size.height())
    painter.save()
    painter.translate(0, -top)
    painter.setClipRect(context.clip)
    document.documentLayout().draw(painter, context)
    painter.restore()


def _paint_footer(painter: QPainter, document: QTextDocument, text: str) -> None:
    body_size = document.pageSize()
    footer_rect = QRectF(0, body_size.height(), body_size.width(), _FOOTER_HEIGHT_PIXELS)
    painter.setFont(document.defaultFont())
    painter.setPen(QColor(_FOOTER_COLOR))
    painter.drawText(footer_rect, Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignBottom, text)
