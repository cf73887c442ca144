"""Trains a small classifier on pen traces, through featio.Dataset and PyTorch's DataLoader.

python examples/train.py [INPUT [CLASSES]]
python examples/train.py OLHWDB1.1trn_pot.zip gb2312-1
"""

import sys
from pathlib import Path

import featio
import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn
from torch.utils.data import DataLoader, random_split

DATA = Path(__file__).resolve().parent / "data"
SIDE = 32


def ink(image: NDArray[np.uint8]) -> torch.Tensor:
    return 1 - torch.from_numpy(image)[None] / 255


def main(inputs: str = str(DATA / "traces.pot"), classes: str = str(DATA / "classes.txt")) -> None:
    torch.manual_seed(0)
    dataset = featio.Dataset(inputs, transform=ink, resize=SIDE, classes=classes)
    training, testing = random_split(dataset, [0.8, 0.2])
    model = nn.Sequential(
        nn.Conv2d(1, 8, 5, padding=2),
        nn.ReLU(),
        nn.MaxPool2d(4),
        nn.Flatten(),
        nn.Linear(8 * (SIDE // 4) ** 2, len(dataset.classes)),
    )
    optimiser = torch.optim.Adam(model.parameters(), lr=0.01)
    loader = DataLoader(training, batch_size=32, shuffle=True, num_workers=2)
    for epoch in range(4):
        for images, labels in loader:
            loss = nn.functional.cross_entropy(model(images), labels)
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
        print(f"epoch {epoch}: loss {loss.item():.3f}")

    loader = DataLoader(testing, batch_size=64, num_workers=2, multiprocessing_context="spawn")
    with torch.no_grad():
        right = sum(int((model(images).argmax(1) == labels).sum()) for images, labels in loader)
    print(f"accuracy on held-out records: {right / len(testing):.3f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
