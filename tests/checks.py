"""What the tests of single formats share."""

from pathlib import Path

import numpy as np
from conftest import run


def same(found, expected):
    np.testing.assert_array_equal(found, expected, strict=True)


def save(name, content):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def refusal(*arguments):
    """The error of a conversion that must fail."""
    return run("convert", *arguments, "-o", "out.npz", status=1).err
