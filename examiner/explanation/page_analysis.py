"""The lazily computed measurements that are displayed for one page."""

import logging
from dataclasses import dataclass, field
from functools import cached_property
from threading import Lock
from typing import Protocol, Self

import cv2
import numpy as np

from examiner.core.errors import NoWritingError
from examiner.core.transforms import create_similarity_matrix, find_bounding_box, get_box_corners
from examiner.encoders.encoder_input import EncoderInput
from examiner.encoders.protocols import SupportsLocalDescriptors
from examiner.encoders.registry import DEFAULT_MODEL_NAME, load_model
from examiner.encoders.sdo import SDO_ZOOM, get_keypoints
from examiner.explanation.patches import PATCH_RADIUS_PX, PatchDescriptors
from examiner.explanation.shared_marks import PageMarks
from examiner.explanation.traits import Traits, measure_traits
from examiner.features.dense_descriptors import LocalDescriptors
from examiner.features.fingerprint import compute_fingerprint
from examiner.features.keypoints import KEYPOINT_COLUMN_COUNT, Keypoints
from examiner.pages.page import Markup
from examiner.preprocessing.normalized_ink import COVERAGE_THRESHOLD, NormalizedInk
from examiner.preprocessing.pipeline import get_preprocessing_identity
from examiner.store.collection import Collection
from examiner.store.feature_cache import Feature
from examiner.store.page_record import PageRecord

_logger = logging.getLogger(__name__)

_BLANK_COLOR = (255, 255, 255)
_IDENTITY_PREFIX_LENGTH = 16  # hexadecimal digits of the preprocessing identity in a stored feature's kind


class LoadablePage(Protocol):
    """A page record with a way to decode its image, such as a `PageSource`."""

    @property
    def record(self) -> PageRecord: ...

    def load_encoder_input(self) -> EncoderInput: ...


@dataclass(frozen=True, eq=False)
class PageAnalysis:
    """The ink, keypoints, traits and patches of one page, each computed on first access and then cached.

    The first access can take seconds. Every measurement but `ink_or_none` raises NoWritingError for a blank page.
    """

    record: PageRecord
    encoder_input: EncoderInput
    collection: Collection | None = None  # if set, keypoints are cached in it
    parent_markup: Markup | None = None  # if this is one hand's region of a page, the markup of that page
    # The overlay and the fingerprint request the keypoints concurrently.
    _keypoint_lock: Lock = field(default_factory=Lock)

    @classmethod
    def from_source(cls, source: LoadablePage, collection: Collection | None = None) -> Self:
        """Decode the page of `source`. `collection` is ignored unless the page is stored."""
        return cls(source.record, source.load_encoder_input(), collection if source.record.is_stored else None)

    @property
    def user_markup(self) -> Markup:
        """The markup that the user can edit, which excludes a region that the program selected."""
        return self.parent_markup or self.encoder_input.markup

    def select_region(self, markup: Markup) -> PageAnalysis:
        """Return the analysis of the part of this page that `markup` selects. It is cached with the page."""
        region = PageAnalysis(
            self.record, EncoderInput(self.encoder_input.page, markup), parent_markup=self.user_markup
        )
        return self.encoder_input.cache.setdefault(markup, region)

    def get_writing_box(self) -> tuple[int, int, int, int] | None:
        """Return left, top, right and bottom of the ink in page pixels, or None if there is no writing."""
        if self.ink_or_none is None:
            return None
        corners = self.ink.map_to_page(get_box_corners(*find_bounding_box(self.ink.coverage > COVERAGE_THRESHOLD)))
        corners = corners.round().clip(0, self.encoder_input.page.gray.shape[::-1]).astype(int)
        left, top = corners.min(axis=0).tolist()
        right, bottom = corners.max(axis=0).tolist()
        return left, top, right, bottom

    def preload(self, keypoints: bool = False) -> None:
        """Compute the ink, and with `keypoints` also the keypoints, so that a later access does not block.

        A page without writing raises no error.
        """
        if self.ink_or_none is None:
            return
        keypoint_count = len(self.keypoints) if keypoints else 0
        _logger.debug("Preloaded the ink and %d keypoints of page %d", keypoint_count, self.record.id)

    @cached_property
    def ink_or_none(self) -> NormalizedInk | None:
        """The normalized ink, or None if the page has no writing."""
        try:
            return self.encoder_input.ink
        except NoWritingError:
            _logger.debug("Page %d has no writing", self.record.id)
            return None

    @property
    def ink(self) -> NormalizedInk:
        return self.encoder_input.ink

    @cached_property
    def marks(self) -> PageMarks:
        """Every mark on the page, including print, for the comparison of forms and copies."""
        return PageMarks.from_page(self.encoder_input.page.gray, self.ink)

    @cached_property
    def keypoints(self) -> Keypoints:
        """The DoG keypoints, in pixels of the normalized ink times SDO_ZOOM. They are cached in the collection."""
        feature_kind = f"keypoints-{get_preprocessing_identity()[:_IDENTITY_PREFIX_LENGTH]}"
        with self._keypoint_lock:
            feature = self.collection.features.get_feature(self.record, feature_kind) if self.collection else None
            if feature:
                _logger.debug("Read the stored keypoints of page %d", self.record.id)
                return Keypoints(feature.values.reshape(-1, KEYPOINT_COLUMN_COUNT))
            keypoints = get_keypoints(self.encoder_input)
            if self.collection and not self.collection.read_only:
                self.collection.store_features(
                    [(self.record, Feature(feature_kind, keypoints.rows))], affects_ranking=False
                )
                _logger.debug("Stored %d keypoints of page %d", len(keypoints), self.record.id)
            return keypoints

    @cached_property
    def fingerprint(self) -> np.ndarray:
        """The histogram of the keypoints, of shape (scale_count, SECTOR_COUNT)."""
        return compute_fingerprint(self.keypoints)

    @cached_property
    def traits(self) -> Traits:
        return measure_traits(self.ink, self.encoder_input.page.dpi)

    @property
    def local_descriptors(self) -> LocalDescriptors:
        """The default model's descriptors, regardless of the model that ranks the pages."""
        encoder = load_model(DEFAULT_MODEL_NAME).encoder
        if not isinstance(encoder, SupportsLocalDescriptors):
            raise TypeError(f"The default model must implement SupportsLocalDescriptors, got {DEFAULT_MODEL_NAME!r}.")
        return encoder.get_patch_descriptors(self.encoder_input)

    @cached_property
    def patches(self) -> PatchDescriptors:
        return PatchDescriptors.from_local_descriptors(self.local_descriptors)

    def get_keypoint_vectors(self) -> tuple[np.ndarray, np.ndarray]:
        """Return each keypoint's center, and the end of its radius along its orientation.

        Both have shape (keypoint_count, 2), in page pixels.
        """
        keypoints = self.keypoints
        angles = np.radians(keypoints.angle)
        centers = (keypoints.xy + 0.5) / SDO_ZOOM - 0.5
        directions = np.column_stack([np.cos(angles), -np.sin(angles)])
        tips = centers + directions * keypoints.radius[:, None] / SDO_ZOOM
        return self.ink.map_to_page(centers), self.ink.map_to_page(tips)

    def crop_page(
        self, center: np.ndarray, half_size: tuple[float, float] = (PATCH_RADIUS_PX, PATCH_RADIUS_PX), zoom: float = 4
    ) -> np.ndarray:
        """Return an upright crop of the original page image.

        Args:
            center: The point (x, y), in pixels of the normalized ink.
            half_size: Half the width and half the height, in pixels of the normalized ink.
            zoom: Output pixels per pixel of the normalized ink.
        """
        ink_to_crop = create_similarity_matrix(zoom, shift=tuple(zoom * (np.array(half_size) - center)))
        page_to_crop = ink_to_crop @ np.linalg.inv(self.ink.to_page_matrix)
        size = tuple(max(1, round(2 * zoom * half_length)) for half_length in half_size)
        return self.warp_page_image(page_to_crop, size)

    def warp_page_image(self, page_to_crop: np.ndarray, size: tuple[int, ...]) -> np.ndarray:
        """Resample the page into an image of `size` (width, height). Pixels outside the page are blank."""
        return cv2.warpPerspective(
            self.encoder_input.page.image,
            page_to_crop,
            size,
            flags=cv2.INTER_CUBIC,
            borderMode=cv2.BORDER_CONSTANT,
            borderValue=_BLANK_COLOR,
        )
