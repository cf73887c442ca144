"""Finds the layer at which a port of a small network leaves its reference.

python examples/find_port_bug.py

The port has a planted bug: its second normalisation divides by n - 1, where the reference has n.
"""

import featio
import numpy as np

rng = np.random.default_rng(0)
weights = rng.standard_normal((3, 48, 48)) / 7
inputs = rng.standard_normal((32, 48))


def activations(dtype, separator, ddofs):
    """Runs the network, and keeps what each layer gives."""
    x, kept = inputs.astype(dtype), {}
    for block, (weight, ddof) in enumerate(zip(weights, ddofs, strict=True), 1):
        x = kept[f"block{block}{separator}dense"] = np.tanh(x @ weight.astype(dtype))
        x = (x - x.mean(1, keepdims=True)) / x.std(1, keepdims=True, ddof=ddof)
        kept[f"block{block}{separator}norm"] = x
    return kept


featio.write("reference.npz", activations("f8", ".", [0, 0, 0]), force=True)
featio.write("port.h5", activations("f4", "/", [0, 1, 0]), force=True)

report = featio.compare(
    "port.h5", "reference.npz", rename={"/": "."}, atol=1e-4, picture="layers.png", force=True
)
print("the first layer that differs is", report.first_different)
