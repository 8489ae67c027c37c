"""The convolutional network that classifies one cell, on NumPy. `python -m training` writes its weights."""

from collections.abc import Mapping
from functools import cache
from pathlib import Path

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

type FloatArray = NDArray[np.float32]

WEIGHTS_PATH = Path(__file__).with_name("weights.npz")
# A crop is a cell with this fraction of the cell's width and height added on each side: 1 mm of 7 by 9 mm.
MARGIN_X, MARGIN_Y = 1 / 7, 1 / 9
INPUT_WIDTH, INPUT_HEIGHT = 32, 40
# (output channels, kernel size, stride) of each convolution. Each has a ReLU, and one dense layer follows.
CONVOLUTIONS = ((24, 5, 2), (48, 3, 2), (48, 3, 1), (96, 3, 2), (96, 3, 1), (128, 3, 2))
# Contrast is stretched no further than to make this darkness black, so that show-through stays faint.
_MIN_PEAK_DARKNESS = 0.35
# Limits the im2col matrices to a few megabytes.
_BATCH_SIZE = 16
_INTERIOR = np.s_[7:-7, 7:-7]


def prepare_input(crop: FloatArray) -> FloatArray:
    """Return the network's input for `crop`, in which paper is 0 and black is 1."""
    image = np.asarray(
        cv2.resize(crop, (INPUT_WIDTH, INPUT_HEIGHT), interpolation=cv2.INTER_AREA), np.float32
    )
    image /= max(float(image[_INTERIOR].max()), _MIN_PEAK_DARKNESS)
    return image.clip(0, 1)


@cache
def load_weights() -> Mapping[str, FloatArray]:
    with np.load(WEIGHTS_PATH) as arrays:
        return {name: array.astype(np.float32) for name, array in arrays.items()}


def classify_cells(inputs: FloatArray, weights: Mapping[str, FloatArray]) -> FloatArray:
    """Return the probabilities of `CHARACTERS`, (n, characters), for `inputs` of shape (n, height, width)."""
    starts = range(0, len(inputs), _BATCH_SIZE)
    return np.concatenate([_classify_batch(inputs[start : start + _BATCH_SIZE], weights) for start in starts])


def _classify_batch(inputs: FloatArray, weights: Mapping[str, FloatArray]) -> FloatArray:
    features = inputs[..., None]
    for index, (_, size, stride) in enumerate(CONVOLUTIONS):
        features = _apply_convolution(features, weights[f"kernel{index}"], size, stride)
        features += weights[f"bias{index}"]
        np.maximum(features, 0, out=features)
    logits = features.reshape(len(inputs), -1) @ weights["output_kernel"] + weights["output_bias"]
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    return np.asarray(odds / odds.sum(axis=1, keepdims=True), np.float32)


def _apply_convolution(features: FloatArray, kernel: FloatArray, size: int, stride: int) -> FloatArray:
    """Convolve (n, height, width, channels) with `kernel`, (size * size * channels, outputs), by im2col."""
    count, height, width, channels = features.shape
    # This takes a fraction of the time of `np.pad`.
    padded = np.zeros((count, height + size - 1, width + size - 1, channels), np.float32)
    padded[:, size // 2 : size // 2 + height, size // 2 : size // 2 + width] = features
    windows = sliding_window_view(padded, (size, size), axis=(1, 2))[:, ::stride, ::stride]
    columns = windows.transpose(0, 1, 2, 4, 5, 3).reshape(-1, len(kernel))
    return np.asarray(columns @ kernel, np.float32).reshape(*windows.shape[:3], -1)
