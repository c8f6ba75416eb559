"""Assemble the PDF report: draw its figures, fill the template resources/report.html, and render it."""

import csv
import logging
from dataclasses import dataclass

import jinja2
import numpy as np

from examiner.core.parallel import map_parallel
from examiner.core.resources import RESOURCE_DIRECTORY
from examiner.explanation.page_analysis import PageAnalysis
from examiner.reporting.colors import KNOWN_RGB, QUESTIONED_RGB, Rgb
from examiner.reporting.figures import convert_to_rgb, draw_ink, draw_keypoints, draw_page_regions
from examiner.reporting.pdf import render_pdf
from examiner.reporting.polar_plot import IMAGE_SIDE_PIXELS, render_polar_plot
from examiner.reporting.report_content import ChartCrop, PageComparison, PatchPair, ReportContent
from examiner.reporting.statements import (
    format_brief_strength,
    format_likelihood_ratio,
    format_propositions,
    format_strength,
    get_verbal_support,
)

# The maximum printed (width, height) of each kind of figure, at 96 pixels per inch.
_MAX_PAGE_SIZE_PIXELS = (305, 300)
_MAX_KEYPOINTS_SIZE_PIXELS = (305, 1000)
_MAX_POLAR_PLOT_SIZE_PIXELS = (IMAGE_SIDE_PIXELS, IMAGE_SIDE_PIXELS)
_MAX_PATCH_SIZE_PIXELS = (84, 1000)
_MAX_USER_CROP_SIZE_PIXELS = (170, 130)

_logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Figure:
    """The attributes of an `img` element."""

    name: str
    width: int  # printed pixels, at 96 per inch
    height: int  # printed pixels, at 96 per inch


@dataclass(frozen=True)
class _ComparisonFigures:
    known_page: list[_Figure]  # the page, then its ink
    keypoints: list[_Figure]  # questioned, then known
    polar_plot: _Figure
    similar_pairs: list[tuple[_Figure, _Figure]]
    dissimilar_pairs: list[tuple[_Figure, _Figure]]


class _FigureSet:
    """The images that one report embeds, by name."""

    def __init__(self) -> None:
        self.images: dict[str, np.ndarray] = {}

    def add_image(self, image: np.ndarray, max_size: tuple[int, int]) -> _Figure:
        """Store the grayscale or RGB `image`, to be printed as large as fits `max_size` (width, height)."""
        name = f"figure{len(self.images)}"
        self.images[name] = convert_to_rgb(image)
        height, width = image.shape[:2]
        max_width, max_height = max_size
        scale = min(max_width / width, max_height / height)
        return _Figure(name, round(width * scale), round(height * scale))


def render_report(content: ReportContent) -> bytes:
    """Return the PDF file's content. May run on a worker thread."""
    figures = _FigureSet()
    questioned_figures = [
        _add_page_figures(figures, page.analysis, QUESTIONED_RGB) for page in content.questioned_pages
    ]
    region_figures = [_add_page_figures(figures, region.analysis, QUESTIONED_RGB) for region in content.other_regions]
    comparison_figures = _add_comparison_figures(figures, content.comparison) if content.comparison else None
    chart_crops = [(chart_crop, _add_crop_figure(figures, chart_crop)) for chart_crop in content.chart_crops]
    html = _load_template().render(
        content=content,
        questioned_figures=questioned_figures,
        region_figures=region_figures,
        comparison_figures=comparison_figures,
        chart_crops=chart_crops,
        error_rate_rows=_load_error_rate_rows() if content.has_error_rates else [],
        format_strength=format_strength,
        format_propositions=format_propositions,
        format_ratio_cell=_format_ratio_cell,
    )
    pdf_bytes = render_pdf(html, figures.images, f"Examiner report on {content.questioned_pages[0].record.title}")
    _logger.debug("Rendered a report of %d bytes with %d images", len(pdf_bytes), len(figures.images))
    return pdf_bytes


def _add_page_figures(figures: _FigureSet, analysis: PageAnalysis, ink_color: Rgb) -> list[_Figure]:
    """Add the page with its regions and then, if the page has writing, the ink that was compared."""
    images = [draw_page_regions(analysis)]
    if analysis.ink_or_none:
        images.append(draw_ink(analysis.ink, ink_color))
    return [figures.add_image(image, _MAX_PAGE_SIZE_PIXELS) for image in images]


def _add_comparison_figures(figures: _FigureSet, comparison: PageComparison) -> _ComparisonFigures:
    colored_analyses = [(comparison.questioned, QUESTIONED_RGB), (comparison.known, KNOWN_RGB)]
    # Keypoint detection is the slow step. It runs here, in parallel, and the fingerprints reuse its result.
    keypoint_images = list(map_parallel(lambda arguments: draw_keypoints(*arguments), colored_analyses))
    polar_plot_image = render_polar_plot([(analysis.fingerprint, color) for analysis, color in colored_analyses])
    return _ComparisonFigures(
        known_page=_add_page_figures(figures, comparison.known, KNOWN_RGB),
        keypoints=[figures.add_image(image, _MAX_KEYPOINTS_SIZE_PIXELS) for image in keypoint_images],
        polar_plot=figures.add_image(polar_plot_image, _MAX_POLAR_PLOT_SIZE_PIXELS),
        similar_pairs=[_add_patch_figures(figures, pair) for pair in comparison.similar_pairs],
        dissimilar_pairs=[_add_patch_figures(figures, pair) for pair in comparison.dissimilar_pairs],
    )


def _add_patch_figures(figures: _FigureSet, pair: PatchPair) -> tuple[_Figure, _Figure]:
    questioned_patch, known_patch = pair
    questioned_figure = figures.add_image(questioned_patch, _MAX_PATCH_SIZE_PIXELS)
    known_figure = figures.add_image(known_patch, _MAX_PATCH_SIZE_PIXELS)
    return questioned_figure, known_figure


def _add_crop_figure(figures: _FigureSet, chart_crop: ChartCrop) -> _Figure | None:
    if chart_crop.page is None:
        return None
    return figures.add_image(chart_crop.crop.render(chart_crop.page.analysis), _MAX_USER_CROP_SIZE_PIXELS)


def _format_ratio_cell(log10_lr: float | None) -> str:
    """Return the ranking table's text for a ratio, such as `1/40: moderate support against`."""
    if log10_lr is None:
        return "–"
    ratio = format_likelihood_ratio(log10_lr)
    if log10_lr < 0 and get_verbal_support(log10_lr):
        ratio = f"1/{ratio}"
    return f"{ratio}: {format_brief_strength(log10_lr)}"


def _load_template() -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(RESOURCE_DIRECTORY), autoescape=True, undefined=jinja2.StrictUndefined
    )
    return environment.get_template("report.html")


def _load_error_rate_rows() -> list[list[str]]:
    """Return the default model's measured error rates: the header row, then one row per condition."""
    with (RESOURCE_DIRECTORY / "error-rates.csv").open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file))
