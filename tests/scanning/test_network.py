import numpy as np
import pytest
from scipy.signal import correlate
from scipy.special import softmax

from scanning.network import CONVOLUTIONS, INPUT_HEIGHT, INPUT_WIDTH, classify_cells, load_weights
from scanning.readings import CHARACTERS
from tests.scanning.cell_images import load_digit_images
from training.samples import SampleGenerator


def classify_with_scipy(image, weights):
    features = image[..., None]
    for index, (channel_count, size, stride) in enumerate(CONVOLUTIONS):
        padded = np.pad(features, [(size // 2,), (size // 2,), (0,)])
        kernels = weights[f"kernel{index}"].T.reshape(channel_count, size, size, -1)
        outputs = np.dstack([correlate(padded, kernel, "valid", "direct") for kernel in kernels])
        features = np.maximum(outputs[::stride, ::stride] + weights[f"bias{index}"], 0)
    return softmax(features.ravel() @ weights["output_kernel"] + weights["output_bias"])


def test_inference_equals_direct_convolution():
    inputs = np.random.default_rng(0).random((20, INPUT_HEIGHT, INPUT_WIDTH), np.float32)
    probabilities = classify_cells(inputs, load_weights())
    assert probabilities.shape == (20, len(CHARACTERS))
    assert probabilities[-1] == pytest.approx(classify_with_scipy(inputs[-1], load_weights()), rel=1e-3)


def test_the_shipped_weights_fit_the_training_samples_and_are_calibrated():
    inputs, labels = SampleGenerator(*load_digit_images(), seed=5).generate_samples(600)
    probabilities = classify_cells(inputs, load_weights())
    accuracy = np.mean(probabilities.argmax(axis=1) == labels)
    assert set(labels) == set(range(len(CHARACTERS)))
    assert accuracy > 0.9
    assert probabilities.max(axis=1).mean() == pytest.approx(accuracy, abs=0.03)


def test_training_samples_depend_only_on_the_seed():
    first, repeated, other = (
        SampleGenerator(*load_digit_images(), seed).generate_samples(10)[0] for seed in (0, 0, 1)
    )
    assert np.array_equal(first, repeated)
    assert not np.array_equal(first, other)
