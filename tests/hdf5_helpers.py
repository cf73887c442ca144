"""What the tests of HDF5 files share."""

import warnings
from pathlib import Path

import featio
import h5py
import numpy as np
import pytest
from conftest import run

MATRIX = np.arange(12.0).reshape(4, 3) - 2.5


def same(ours, expected):
    np.testing.assert_array_equal(ours, expected, strict=True)


def save(path, **datasets):
    Path(path).parent.mkdir(exist_ok=True)
    with h5py.File(path, "w") as file:
        file.update(datasets)


def read(path="a.h5", **options):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        return featio.read(path, **options)


def refusal(*arguments):
    return run("convert", *arguments, "-o", "out.npy", status=1).err


def limited(name, value):
    """What sets a resource limit in a child process."""
    resource = pytest.importorskip("resource")
    return lambda: resource.setrlimit(getattr(resource, name), (value, value))
