"""Apply the toolbar's current tool to clicks and drags on the pages."""

from dataclasses import replace
from functools import partial

import numpy as np
from PySide6.QtCore import QObject, Signal

from examiner.explanation.page_analysis import PageAnalysis
from examiner.explanation.patches import PatchMatch, find_similar_patches
from examiner.explanation.traits import format_measurement
from examiner.gui.models.examination_model import ExaminationModel
from examiner.gui.views.examine.linked_panes import LinkedPanes
from examiner.gui.views.examine.page_pane import PagePane
from examiner.gui.views.examine.toolbar import ExamineToolbar, Tool
from examiner.pages.page import Markup, Polygon, Region
from examiner.reporting.user_crops import UserCrop
from examiner.store.page_record import PageKey

_SIMILAR_PATCH_COUNT = 5
_SIMILAR_PATCH_JOB_KEY = "similar patches"


class ToolController(QObject):
    """Turns the panes' input into calls of the model. Points and shapes are in page pixels."""

    patch_selected = Signal(object, object)  # the PageAnalysis, and the patch's center (x, y) in its normalized ink
    crop_added = Signal()

    def __init__(self, examination: ExaminationModel, linked_panes: LinkedPanes, toolbar: ExamineToolbar) -> None:
        super().__init__(linked_panes)
        self._examination = examination
        self._collection_model = examination.collection_model
        self._linked_panes = linked_panes
        self._toolbar = toolbar
        toolbar.tool_selected.connect(self._on_tool_selected)
        for pane in linked_panes.panes:
            pane.canvas.clicked.connect(partial(self._mark_similar_patches, pane))
            pane.canvas.shape_drawn.connect(partial(self._on_shape_drawn, pane))
            pane.markup_edited.connect(partial(self._on_markup_edited, pane))

    def _on_tool_selected(self) -> None:
        spec = self._toolbar.tool.value
        self._collection_model.show_status(spec.hint)
        for pane in self._linked_panes.panes:
            pane.canvas.set_gesture(spec.gesture)

    def _on_markup_edited(self, pane: PagePane, undo_title: str, markup: Markup) -> None:
        if pane.analysis:
            self._examination.set_markup(pane.analysis.record, markup, undo_title)

    def _mark_similar_patches(self, pane: PagePane, point: np.ndarray) -> None:
        """Outline the patch at `point` in `pane`, and the patches most similar to it in the other pane."""
        other_pane = self._linked_panes.get_other_pane(pane)
        source = pane.analysis
        target = other_pane.analysis
        if not (source and target and source.ink_or_none and target.ink_or_none):
            return
        ink_point = source.ink.map_from_page(point)[0]

        def on_matched(matches: list[PatchMatch]) -> None:
            if pane.analysis is source and other_pane.analysis is target:
                pane.mark_patches([matches[0].questioned])
                other_pane.mark_patches([match.known for match in matches])

        self._collection_model.jobs.submit_latest(
            _SIMILAR_PATCH_JOB_KEY,
            lambda _: find_similar_patches(source.patches, ink_point, target.patches, _SIMILAR_PATCH_COUNT),
            on_matched,
        )

    def _on_shape_drawn(self, pane: PagePane, shape: Polygon) -> None:
        analysis = pane.analysis
        if analysis is None or self._examination.question is None:
            return
        tool = self._toolbar.tool
        if tool is not Tool.MEASURE:  # every other tool applies once
            self._toolbar.select_tool(Tool.PAN)
        match tool:
            case Tool.FIND_HAND | Tool.FIND_FORM if not self._examination.is_answer_shown:
                self._collection_model.show_status(
                    "Find is available once the answer is shown, because it names writers."
                )
            case Tool.FIND_HAND:
                markup = Markup(regions=(Region(shape),), quarter_turns=pane.quarter_turns)
                self._examination.examine_passage(analysis.record, markup)
            case Tool.FIND_FORM:
                if pane.ink:
                    self.patch_selected.emit(analysis, pane.ink.map_from_page(np.mean(shape, axis=0))[0])
            case Tool.MEASURE:
                text = format_measurement(np.array(shape), pane.quarter_turns, analysis.encoder_input.page.dpi)
                pane.mark_measurement(shape, text)
                self._collection_model.show_status(text)
            case Tool.CROP:
                self._add_crop(analysis.record.key, shape)
            case Tool.ARROW:
                self._add_arrow(analysis.record.key, shape)
            case Tool.INCLUDE_BOX | Tool.INCLUDE_OUTLINE:
                self._add_region(analysis, Region(shape, include=True))
            case Tool.EXCLUDE_BOX | Tool.EXCLUDE_OUTLINE:
                self._add_region(analysis, Region(shape, include=False))

    def _add_region(self, analysis: PageAnalysis, region: Region) -> None:
        markup = analysis.user_markup
        self._examination.set_markup(analysis.record, replace(markup, regions=(*markup.regions, region)), "region")

    def _add_crop(self, page_key: PageKey, corners: Polygon) -> None:
        top_left, _, bottom_right, _ = corners
        crop = UserCrop(page_key, (*top_left, *bottom_right))
        self._examination.set_user_crops([*self._examination.get_user_crops(), crop])
        self.crop_added.emit()

    def _add_arrow(self, page_key: PageKey, line: Polygon) -> None:
        """Add `line` as an arrow to the first crop of the page that contains its head."""
        tail, head = line
        head_x, head_y = head
        crops = self._examination.get_user_crops()
        for index, crop in enumerate(crops):
            left, top, right, bottom = crop.box
            if crop.page == page_key and left <= head_x <= right and top <= head_y <= bottom:
                crops[index] = replace(crop, arrows=(*crop.arrows, (*tail, *head)))
                self._examination.set_user_crops(crops)
                return
        self._collection_model.show_status("An arrow must end inside one of your crops.")
