"""Run a trained network with onnxruntime."""

import logging
from collections.abc import Iterator
from itertools import product

import numpy as np

_logger = logging.getLogger(__name__)

# Input sides, tile sizes and tile margins are multiples of the largest stride of any network.
_MAX_STRIDE_PX = 8
_DEFAULT_TILE_SIZE_PX = 1024
_DEFAULT_TILE_MARGIN_PX = 48


class OnnxSession:
    """A network that takes single-channel images, loaded from serialized ONNX. Threads can share one session."""

    def __init__(self, model: bytes) -> None:
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1  # pages are already processed in parallel
        options.enable_mem_pattern = False  # every page has a different size
        self._session = onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
        _logger.debug("Loaded an ONNX model of %d bytes", len(model))

    def __call__(self, images: np.ndarray) -> list[np.ndarray]:
        """Return the network's outputs for `images`, of shape (image_count, height, width)."""
        input_name = self._session.get_inputs()[0].name
        return self._session.run(None, {input_name: images[:, None].astype(np.float32, copy=False)})

    def run_tiled(
        self,
        image: np.ndarray,
        skip_threshold: float,
        tile_size_px: int = _DEFAULT_TILE_SIZE_PX,
        margin_px: int = _DEFAULT_TILE_MARGIN_PX,
    ) -> Iterator[tuple[int, int, list[np.ndarray]]]:
        """Run a fully convolutional network tile by tile, so that memory use does not grow with the image.

        Args:
            image: Shape (height, width). Both sides must be multiples of 8; see `pad_to_stride`.
            skip_threshold: A tile with no value above this is skipped.
            tile_size_px: Side of a tile, without its margin.
            margin_px: Context on each side of a tile, which is cropped from the outputs.

        Yields:
            The tile's top and left in pixels, and its outputs, each of shape (channel_count, row_count, column_count).
        """
        height, width = image.shape
        for top, left in product(range(0, height, tile_size_px), range(0, width, tile_size_px)):
            bottom = top + tile_size_px
            right = left + tile_size_px
            tile = image[top:bottom, left:right]
            if tile.max() <= skip_threshold:
                continue
            top_margin = min(top, margin_px)
            left_margin = min(left, margin_px)
            padded_tile = image[top - top_margin : bottom + margin_px, left - left_margin : right + margin_px]
            outputs = []
            for (padded_output,) in self(padded_tile[None]):
                stride = len(padded_tile) // padded_output.shape[1]
                output = padded_output[:, top_margin // stride :, left_margin // stride :]
                outputs.append(output[:, : tile.shape[0] // stride, : tile.shape[1] // stride])
            yield top, left, outputs


def pad_to_stride(image: np.ndarray) -> np.ndarray:
    """Pad `image` with zeros at the bottom and right, so that each side is a multiple of 8."""
    return np.pad(image, [(0, -side % _MAX_STRIDE_PX) for side in image.shape])
