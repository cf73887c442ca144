"""Whole containers."""

import importlib.util
from pathlib import Path

import featio
import inputs
import numpy as np

from . import Case, Row, Work

# The shapes of GPT-2's weights, which come to 498 MB. The first alone is 154 MB.
BLOCK = {
    "attn.c_attn": (768, 2304),
    "attn.c_proj": (768, 768),
    "mlp.c_fc": (768, 3072),
    "mlp.c_proj": (3072, 768),
    "ln_1": (768,),
    "ln_2": (768,),
}
SHAPES = {"wte.weight": (50_257, 768), "wpe.weight": (1024, 768)} | {
    f"h.{layer}.{name}.{part}": shape if part == "weight" else shape[-1:]
    for layer in range(12)
    for name, shape in BLOCK.items()
    for part in ("weight", "bias")
}
SIZE = 4 * sum(int(np.prod(shape)) for shape in SHAPES.values())


@inputs.kept("state.npz")
def state(path: Path) -> None:
    rng = inputs.rng()
    np.savez(path, **{name: rng.random(shape, "f4") for name, shape in SHAPES.items()})


def to_safetensors() -> Case:
    from safetensors.numpy import load_file, save_file

    output = inputs.FOLDER / "out" / "state.safetensors"

    def agree(_: object) -> None:
        copied = load_file(output)
        assert copied.keys() == SHAPES.keys()
        for name, array in np.load(state()).items():
            np.testing.assert_array_equal(copied[name], array, strict=True)

    state()
    return Case(
        SIZE,
        lambda **options: featio.convert(state(), output, **options),
        {"np.load and save_file": lambda: save_file(dict(np.load(state())), output)},
        agree,
    )


def small_state() -> dict[str, np.ndarray]:
    """Four of the layers, which come to 113 MB."""
    rng = inputs.rng()
    names = [name for name in SHAPES if name.startswith(("h.0.", "h.1.", "h.2.", "h.3."))]
    return {name: rng.random(SHAPES[name], "f4") for name in names}


def read_state(path: Path, peers: dict[str, Work]) -> Case:
    def agree(ours: dict[str, np.ndarray]) -> None:
        np.testing.assert_equal(ours, small_state())

    return Case(
        path.stat().st_size, lambda **options: dict(featio.arrays(path, **options)), peers, agree
    )


def from_safetensors() -> Case:
    from safetensors.numpy import load_file, save_file

    path = inputs.kept("state.safetensors")(lambda path: save_file(small_state(), path))()
    return read_state(path, {"safetensors": lambda: load_file(path)})


def from_torch() -> Case:
    import torch

    @inputs.kept("state.pt")
    def file(path: Path) -> None:
        torch.save({name: torch.from_numpy(own) for name, own in small_state().items()}, path)

    path = file()
    return read_state(path, {"torch.load": lambda: torch.load(path, weights_only=True)})


ROWS = [
    Row("state-dict", "a state dict of 500 MB, from npz to safetensors", 1, to_safetensors),
    Row("safetensors", "a state dict from safetensors", 1.2, from_safetensors),
]
# PyTorch is too large to be among the requirements.
if importlib.util.find_spec("torch"):
    ROWS.append(Row("torch", "a state dict from `.pt`", 1.2, from_torch))
