"""Whole containers."""

from pathlib import Path

import featio
import inputs
import numpy as np

from . import Case, Row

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


ROWS = [Row("state-dict", "a state dict of 500 MB, from npz to safetensors", 1, to_safetensors)]
