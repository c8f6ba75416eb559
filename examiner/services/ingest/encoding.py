"""Compute the vectors and thumbnails of pages."""

import logging
from collections.abc import Iterable, Mapping
from contextlib import closing
from functools import partial

import cv2
import numpy as np

from examiner.core.errors import NoWritingError, UnreadableFileError
from examiner.core.parallel import map_parallel
from examiner.core.progress import Progress
from examiner.core.transforms import downscale_by_factor, downscale_image
from examiner.encoders.encoder_input import EncoderInput
from examiner.encoders.model import Model
from examiner.pages.page import Markup, Region
from examiner.services.ingest.batch_writer import BatchWriter
from examiner.services.ingest.unsaved_results import get_unsaved_results
from examiner.services.page_source import PageSource, Skipped
from examiner.store.collection import Collection, PendingPage
from examiner.store.feature_cache import THUMBNAIL_KIND, Feature
from examiner.store.page_record import PageRecord

_logger = logging.getLogger(__name__)

_THUMBNAIL_SIDE_PIXELS = 256  # the longer side
_THUMBNAIL_JPEG_QUALITY = 82

type EncodingOutcome = PendingPage | Skipped
type _PageVectors = list[tuple[PageRecord, Feature]]  # of one page, with an item for each model


def encode_page(encoder_input: EncoderInput, model: Model) -> Feature:
    """Return the page's vector, which is cached in `encoder_input`. A page without writing gets an `error_message`."""
    if model.identity not in encoder_input.cache:
        encoder_input.cache[model.identity] = _compute_vector(encoder_input, model)
    return encoder_input.cache[model.identity]


def encode_source(model: Model, source: PageSource) -> EncodingOutcome:
    """Read a page that is being added, and compute its features: first the vector, then the thumbnail."""
    record = source.record
    try:
        encoder_input = source.load_encoder_input()
    except UnreadableFileError as error:
        _logger.debug("Page %d of a file is unreadable", record.number)
        return Skipped(source.path, f"page {record.number}: {error}" if record.page_count > 1 else str(error))
    thumbnail_image = encoder_input.page.image
    if record.part and source.markup is None:
        encoder_input, thumbnail_image = _restrict_to_half(encoder_input, record.part)
    features = (encode_page(encoder_input, model), create_thumbnail(thumbnail_image))
    return PendingPage(record, source.path, markup=encoder_input.markup, features=features)


def create_thumbnail(image: np.ndarray) -> Feature:
    """Downscale `image`, uint8 of shape (height, width) or RGB (height, width, 3), and compress it as JPEG."""
    thumbnail, _ = downscale_by_factor(image, max(image.shape) // _THUMBNAIL_SIDE_PIXELS)
    thumbnail = downscale_image(thumbnail, _THUMBNAIL_SIDE_PIXELS / max(thumbnail.shape))
    if thumbnail.ndim == 3:
        thumbnail = thumbnail[..., ::-1]  # OpenCV expects BGR
    _, jpeg_bytes = cv2.imencode(".jpg", thumbnail, [cv2.IMWRITE_JPEG_QUALITY, _THUMBNAIL_JPEG_QUALITY])
    return Feature(THUMBNAIL_KIND, jpeg_bytes)


def load_thumbnail(collection: Collection, record: PageRecord) -> np.ndarray:
    """Return the page's thumbnail, uint8 RGB of shape (height, width, 3).

    A missing one is created, and stored unless the collection is read-only.
    """
    thumbnail = collection.features.get_feature(record, THUMBNAIL_KIND)
    if thumbnail is None:
        _logger.debug("Creating the missing thumbnail of page %d", record.id)
        thumbnail = create_thumbnail(PageSource.from_collection(collection, record).load_encoder_input().page.image)
        if not collection.read_only:
            collection.store_features([(record, thumbnail)], affects_ranking=False)
    return np.asarray(cv2.imdecode(thumbnail.values, cv2.IMREAD_COLOR_RGB))


def encode_missing_pages(collection: Collection, models: list[Model], progress: Progress) -> list[Skipped]:
    """Encode the known pages that lack a vector of one of `models`, and return those that cannot be read."""
    page_ids_by_model = {model: collection.features.find_unencoded_page_ids(model.identity) for model in models}
    return encode_pages(collection, page_ids_by_model, progress)


def encode_pages(
    collection: Collection, page_ids_by_model: Mapping[Model, Iterable[int]], progress: Progress
) -> list[Skipped]:
    """Encode stored pages in parallel, and return those that cannot be read.

    A page is read and preprocessed once for all its models. A read-only collection's vectors stay in memory.
    """
    requested_ids_by_model = {model: set(page_ids) for model, page_ids in page_ids_by_model.items()}
    page_ids = sorted(set().union(*requested_ids_by_model.values()))
    if not page_ids:
        return []
    skipped: list[Skipped] = []
    outcomes = map_parallel(partial(_encode_stored_page, collection, requested_ids_by_model), page_ids)
    with BatchWriter(partial(_save_vectors, collection)) as batch_writer, closing(outcomes):
        for outcome in progress.track("Encoding", outcomes, len(page_ids)):
            if isinstance(outcome, Skipped):
                skipped.append(outcome)
            else:
                batch_writer.add_item(outcome)
    if not collection.read_only:
        collection.collect_garbage()
    _logger.info("Encoded %d stored pages; %d are unreadable", len(page_ids) - len(skipped), len(skipped))
    return skipped


def _compute_vector(encoder_input: EncoderInput, model: Model) -> Feature:
    try:
        ink = encoder_input.ink
        vector = model.encoder.encode(encoder_input)
        return Feature(model.identity, vector, letter_count=ink.letter_count, script_type=int(ink.script_type))
    except NoWritingError as error:
        _logger.debug("A page has no writing to encode")
        return Feature(model.identity, np.empty(0, np.float32), error_message=str(error))


def _restrict_to_half(encoder_input: EncoderInput, part: str) -> tuple[EncoderInput, np.ndarray]:
    """Return an input whose markup excludes all but `part` ("left" or "right") of an opening, and that half's image."""
    page = encoder_input.page
    height, width = page.gray.shape
    # The x coordinates are floats, because the markup's key is the hash of its JSON.
    if part == "left":
        other_half = Region.from_box(width / 2, 0, float(width), height, include=False)
        half_image = page.image[:, : width // 2 + 1]
    else:
        other_half = Region.from_box(0.0, 0, width / 2, height, include=False)
        half_image = page.image[:, width // 2 :]
    return EncoderInput(page, Markup((*encoder_input.markup.regions, other_half))), half_image


def _encode_stored_page(
    collection: Collection, requested_ids_by_model: Mapping[Model, set[int]], page_id: int
) -> _PageVectors | Skipped:
    """Encode a page with each model that requests it and has no unsaved vector of it. Runs on a worker thread."""
    record = collection.get_page(page_id)
    if record is None:
        return []
    unsaved_results = get_unsaved_results(collection)
    models = [
        model
        for model, requested_ids in requested_ids_by_model.items()
        if page_id in requested_ids and not unsaved_results.get_vector(record, model.identity)
    ]
    if not models:
        return []
    try:
        encoder_input = PageSource.from_collection(collection, record).load_encoder_input()
    except UnreadableFileError as error:
        unsaved_results.set_failure(record, str(error))
        return Skipped(collection.folder / record.title, str(error))
    unsaved_results.set_failure(record, None)
    return [(record, encode_page(encoder_input, model)) for model in models]


def _save_vectors(collection: Collection, batch: list[_PageVectors]) -> None:
    vectors = [vector for page_vectors in batch for vector in page_vectors]
    if collection.read_only:
        get_unsaved_results(collection).add_vectors(vectors)
    elif vectors:
        collection.store_features(vectors, affects_ranking=True)
