"""The crops that a user adds to the chart. They are stored as JSON in the questioned page's `chart` field."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np

from examiner.core.transforms import create_similarity_matrix
from examiner.explanation.page_analysis import PageAnalysis
from examiner.reporting.colors import QUESTIONED_RGB
from examiner.store.page_record import PageKey, PageRecord

_LONG_SIDE_PIXELS = 360
_ARROW_WIDTH_PIXELS = 3
_ARROW_TIP_FRACTION = 0.25  # of the arrow's length


@dataclass(frozen=True)
class UserCrop:
    """A rectangle of a page, with a caption and arrows. Coordinates are in page pixels."""

    page: PageKey  # the `key` of the page's record
    box: tuple[float, float, float, float]  # left, top, right, bottom
    caption: str = ""
    arrows: tuple[tuple[float, float, float, float], ...] = ()  # tail x, tail y, head x, head y

    def render(self, analysis: PageAnalysis) -> np.ndarray:
        """Return the crop and its arrows as uint8 RGB, rotated by quarter turns so that the writing is upright."""
        left, top, right, bottom = self.box
        width = right - left
        height = bottom - top
        zoom = _LONG_SIDE_PIXELS / max(width, height, 1)
        matrix = create_similarity_matrix(zoom, shift=(-left * zoom, -top * zoom))
        output_size = (max(1, round(width * zoom)), max(1, round(height * zoom)))
        image = analysis.warp_page_image(matrix, output_size)
        if image.ndim == 2:
            image = cv2.cvtColor(image, cv2.COLOR_GRAY2RGB)
        for arrow in self.arrows:
            tail, head = ((np.reshape(arrow, (2, 2)) - (left, top)) * zoom).astype(int)
            cv2.arrowedLine(
                image,
                tuple(tail),
                tuple(head),
                QUESTIONED_RGB,
                _ARROW_WIDTH_PIXELS,
                cv2.LINE_AA,
                tipLength=_ARROW_TIP_FRACTION,
            )
        ink = analysis.ink_or_none
        quarter_turn_count = round(ink.rotation_degrees / 90) if ink else 0
        return np.ascontiguousarray(np.rot90(image, quarter_turn_count))


def load_user_crops(record: PageRecord) -> list[UserCrop]:
    """Parse the crops in `record.chart`."""
    return [_deserialize_crop(stored_crop) for stored_crop in json.loads(record.chart or "[]")]


def serialize_user_crops(crops: Sequence[UserCrop]) -> str:
    """Return the value of `PageRecord.chart` that holds `crops`: JSON, or an empty string for no crops."""
    return json.dumps([_serialize_crop(crop) for crop in crops]) if crops else ""


def _serialize_crop(crop: UserCrop) -> dict[str, Any]:
    """Map `crop` to its stored JSON object. The keys are part of the collection format."""
    return {"page": crop.page, "box": crop.box, "caption": crop.caption, "arrows": crop.arrows}


def _deserialize_crop(stored_crop: dict[str, Any]) -> UserCrop:
    return UserCrop(
        page=stored_crop["page"],
        box=tuple(stored_crop["box"]),
        caption=stored_crop["caption"],
        arrows=tuple(tuple(arrow) for arrow in stored_crop["arrows"]),
    )
