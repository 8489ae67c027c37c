"""Trains the cell classifier on one thread, and writes its weights: `python -m training mnist.npz`."""

import argparse
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from torch import nn

from scanning.network import CONVOLUTIONS, INPUT_HEIGHT, INPUT_WIDTH, WEIGHTS_PATH, FloatArray, classify_cells
from scanning.readings import CHARACTERS
from training.samples import SampleGenerator

BATCH_SIZE = 192
# Drawing a sample costs half as much as training on it, so samples are reused from a replay buffer.
NEW_SAMPLES_PER_STEP = 96
BUFFER_SIZE = 1000 * NEW_SAMPLES_PER_STEP
MUON_LEARNING_RATE, ADAM_LEARNING_RATE = 0.02, 0.003
MOMENTUM, WEIGHT_DECAY, LABEL_SMOOTHING = 0.9, 0.03, 0.005


def build_model() -> Any:
    layers = []
    channels, height, width = 1, INPUT_HEIGHT, INPUT_WIDTH
    for outputs, size, stride in CONVOLUTIONS:
        convolution = nn.Conv2d(channels, outputs, size, stride, padding=size // 2, bias=False)
        layers.append(nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True)))
        channels, height, width = outputs, -(-height // stride), -(-width // stride)
    # A convolution as large as its input is a dense layer.
    output = nn.Conv2d(channels, len(CHARACTERS), (height, width))
    return nn.Sequential(*layers, output, nn.Flatten()).to(memory_format=torch.channels_last)


def apply_muon_step(kernel: Any, momentum: Any, learning_rate: float) -> None:
    """Update `kernel` by its momentum, orthogonalised by Newton-Schulz iteration (the Muon optimiser).

    `torch.optim.Muon` takes no convolution kernels, and computes in bfloat16, which is slow on most CPUs.
    """
    momentum.mul_(MOMENTUM).add_(kernel.grad)
    update = kernel.grad.add(momentum, alpha=MOMENTUM).reshape(len(kernel), -1)
    update /= update.norm() + 1e-7
    for _ in range(4):
        gram = update @ update.T
        update = 3.4445 * update + (-4.775 * gram + 2.0315 * gram @ gram) @ update
    kernel.data.mul_(1 - learning_rate * WEIGHT_DECAY).sub_(update.view(kernel.shape), alpha=learning_rate)


def train_model(model: Any, generator: SampleGenerator, step_count: int) -> None:
    momenta = {layer[0].weight: torch.zeros_like(layer[0].weight) for layer in model[1 : len(CONVOLUTIONS)]}
    adam = torch.optim.Adam(parameter for parameter in model.parameters() if parameter not in momenta)
    inputs = torch.empty(BUFFER_SIZE, 1, INPUT_HEIGHT, INPUT_WIDTH)
    labels = torch.empty(BUFFER_SIZE, dtype=torch.int64)
    mean_loss = 0.0
    for step in range(1, step_count + 1):
        offset = (step - 1) * NEW_SAMPLES_PER_STEP % BUFFER_SIZE
        new = slice(offset, offset + NEW_SAMPLES_PER_STEP)
        inputs[new, 0], labels[new] = map(torch.from_numpy, generator.generate_samples(NEW_SAMPLES_PER_STEP))
        batch = torch.randint(min(step * NEW_SAMPLES_PER_STEP, BUFFER_SIZE), (BATCH_SIZE,))
        logits = model(inputs[batch].to(memory_format=torch.channels_last))
        loss = nn.functional.cross_entropy(logits, labels[batch], label_smoothing=LABEL_SMOOTHING)
        model.zero_grad()
        loss.backward()
        schedule = min(step / 50, 1 - step / step_count)
        adam.param_groups[0]["lr"] = ADAM_LEARNING_RATE * schedule
        adam.step()
        for kernel, momentum in momenta.items():
            apply_muon_step(kernel, momentum, MUON_LEARNING_RATE * schedule)
        mean_loss += (loss.item() - mean_loss) / min(step, 100)
        if step % 200 == 0:
            print(f"Step {step} of {step_count}: loss {mean_loss:.3f}", flush=True)


def export_weights(model: Any) -> dict[str, FloatArray]:
    """Return the arrays that `classify_cells` takes, with batch normalisation folded into the kernels."""
    model.eval()
    convolutions = {
        (f"kernel{index}", f"bias{index}"): nn.utils.fuse_conv_bn_eval(layer[0], layer[1])
        for index, layer in enumerate(model[: len(CONVOLUTIONS)])
    }
    convolutions["output_kernel", "output_bias"] = model[len(CONVOLUTIONS)]
    weights = {}
    for (kernel_name, bias_name), convolution in convolutions.items():
        weights[kernel_name] = convolution.weight.detach().permute(2, 3, 1, 0).flatten(0, 2).numpy()
        weights[bias_name] = convolution.bias.detach().numpy()
    return weights


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m training", description=__doc__)
    parser.add_argument("mnist", type=Path, help="an .npz file with x_train, y_train, x_test and y_test")
    parser.add_argument("--steps", type=int, default=6500, help="a step takes about 0.2 s")
    parser.add_argument("--output", type=Path, default=WEIGHTS_PATH)
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)
    torch.manual_seed(0)
    cv2.setNumThreads(1)
    mnist = np.load(arguments.mnist)
    model = build_model()
    train_model(model, SampleGenerator(mnist["x_train"], mnist["y_train"], seed=0), arguments.steps)
    weights = export_weights(model)
    arrays: dict[str, Any] = {name: array.astype(np.float16) for name, array in weights.items()}
    np.savez_compressed(arguments.output, **arrays)
    inputs, labels = SampleGenerator(mnist["x_test"], mnist["y_test"], seed=2).generate_samples(4000)
    accuracy = np.mean(classify_cells(inputs, weights).argmax(axis=1) == labels)
    print(f"Accuracy on simulated cells with MNIST's test digits: {accuracy:.2%}")


if __name__ == "__main__":
    main()
