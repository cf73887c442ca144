"""PyTorch's files, put together from their description, and saved by PyTorch itself."""

import collections
import io
import os
import pickle
import struct
import subprocess
import sys
import zipfile
from dataclasses import dataclass
from pathlib import Path

import featio
import numpy as np
import pytest
from conftest import HANG, run
from makers import random, same, save

CLASSES = {"f8": "Double", "f4": "Float", "f2": "Half", "i8": "Long", "i4": "Int"}
CLASSES |= {"i2": "Short", "i1": "Char", "u1": "Byte"}
VALUES = np.arange(24, dtype="f4")


@dataclass
class Name:
    module: str
    name: str


@dataclass
class Call:
    function: Name
    arguments: tuple


@dataclass(eq=False)
class Storage:
    values: np.ndarray
    kind: str = ""


class Pickler(pickle._Pickler):
    """Spells names and calls without importing them."""

    def __init__(self, file, id_suffix):
        super().__init__(file, 2)
        self.storages = []
        self.id_suffix = id_suffix

    def persistent_id(self, value):
        if not isinstance(value, Storage):
            return None
        if value not in self.storages:
            self.storages.append(value)
        kind = Name("torch", (value.kind or CLASSES[value.values.dtype.str[1:]]) + "Storage")
        key = str(self.storages.index(value))
        return ("storage", kind, key, "cuda:0", value.values.size, *self.id_suffix)

    def save(self, value, save_persistent_id=True):
        if isinstance(value, Name):
            self.write(f"c{value.module}\n{value.name}\n".encode())
        elif isinstance(value, Call):
            self.save(value.function)
            self.save(value.arguments)
            self.write(pickle.REDUCE)
        else:
            super().save(value, save_persistent_id)


def pickled(value, id_suffix=()):
    file = io.BytesIO()
    pickler = Pickler(file, id_suffix)
    pickler.dump(value)
    return file.getvalue(), pickler.storages


def tensor(storage, shape=None, strides=(1,), offset=0, version="v2", more=()):
    shape = storage.values.shape if shape is None else shape
    arguments = (storage, offset, shape, strides, False, collections.OrderedDict(), *more)
    return Call(Name("torch._utils", f"_rebuild_tensor_{version}"), arguments)


def as_zip(value, byteorder="little", compression=zipfile.ZIP_STORED):
    data, storages = pickled(value)
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", compression) as archive:
        archive.writestr("any/data.pkl", data)
        archive.writestr("any/byteorder", byteorder)
        for key, storage in enumerate(storages):
            archive.writestr(f"any/data/{key}", storage.values.tobytes())
        archive.writestr("any/version", "3\n")
    return file.getvalue()


def as_legacy(value, view=None):
    data, storages = pickled(value, [view])
    top = [
        pickle.dumps(part, 2) for part in [0x1950A86A20F9469CFC6C, 1001, {"little_endian": True}]
    ]
    # The storages follow in the order of this list, not in the order of their use.
    keys = list(reversed(range(len(storages))))
    values = [
        struct.pack("<q", storages[k].values.size) + storages[k].values.tobytes() for k in keys
    ]
    return b"".join([*top, data, pickle.dumps(list(map(str, keys)), 2), *values])


@pytest.mark.parametrize("layout", [as_zip, as_legacy])
def test_every_type(layout):
    arrays = {dtype: random((3,), dtype) for dtype in CLASSES}
    tensors = {dtype: tensor(Storage(array)) for dtype, array in arrays.items()}
    tensors["bool"] = tensor(Storage(np.array([1, 0], "u1"), "Bool"))
    arrays["bool"] = np.array([1, 0], "u1")
    tensors["bf16"] = tensor(Storage(np.array([0x3FC0, 0xC000], "u2"), "BFloat16"))
    arrays["bf16"] = np.array([1.5, -2], "f4")
    untyped = Storage(np.array([1, 0, 0, 1], "u1"), "Untyped")
    tensors["u2"] = tensor(untyped, (2,), version="v3", more=[Name("torch", "uint16")])
    arrays["u2"] = np.array([1, 256], "u2")
    tensors["complex"] = tensor(Storage(np.zeros(2, "c8"), "ComplexFloat"))
    path = save("a.pt", layout(tensors))
    for name, array in arrays.items():
        same(featio.read(path, key=name).data, array)
    with pytest.raises(featio.FormatError, match="ComplexFloat"):
        featio.read(path, key="complex")


@pytest.mark.parametrize("layout", [as_zip, as_legacy])
def test_views_of_one_storage(layout):
    storage = Storage(VALUES)
    cube = VALUES.reshape(2, 3, 4)
    views = [
        (tensor(storage, (4, 2, 3), (1, 12, 4)), cube.transpose(2, 0, 1)),
        (tensor(storage, (2, 2), (12, 2), offset=5), cube[:, 1, 1::2]),
        (tensor(storage, (3, 4), (0, 1), offset=4), np.broadcast_to(cube[0, 1], (3, 4))),
        (tensor(storage, (), (), offset=23), VALUES[23:]),
        (tensor(storage, (0, 4), (4, 1), offset=99), cube[0, :0]),
        (Call(Name("torch._utils", "_rebuild_parameter"), (tensor(storage), True, {})), VALUES),
    ]
    path = save("a.pth", layout({"layer.0": [own for own, _ in views], "numpy": cube}))
    for index, (_, expected) in enumerate(views):
        same(featio.read(path, key=f"layer.0/{index}").data, expected)
    same(featio.read(path, key="numpy").data, cube)
    with pytest.raises(featio.FormatError, match="beyond its storage"):
        featio.read(save("b.pt", layout(tensor(storage, offset=1))))


def test_older_and_rarer_layouts():
    view = as_legacy(tensor(Storage(VALUES), (3,), offset=1), view=("view", 10, 4))
    same(featio.read(save("a.pt", view)).data, VALUES[11:14])
    big = as_zip(tensor(Storage(VALUES.astype(">f4"))), "big", zipfile.ZIP_DEFLATED)
    same(featio.read(save("b.pt", big)).data, VALUES)
    inline = Call(Name("torch.storage", "_load_from_bytes"), (as_legacy(Storage(VALUES)),))
    ordinary, _ = pickled({"x": tensor(inline, (2,), (3,), offset=1)})
    same(featio.read(save("c.pkl", ordinary)).data, VALUES[1:5:3])
    negated = as_zip(tensor(Storage(VALUES), more=[{"neg": True}]))
    with pytest.raises(featio.FormatError, match="negated"):
        featio.read(save("d.pt", negated))


@pytest.mark.parametrize("extension", ["pt", "bin", "ckpt", "zip", "npz", "pkl", "pth.tar", "txt"])
def test_a_zip_is_one_file_whatever_its_name(extension):
    first = save(f"first/a.{extension}", as_zip(tensor(Storage(VALUES))))
    second = save(f"second/a.{extension}", as_zip(tensor(Storage(VALUES + 1))))
    same(featio.read(first).data, VALUES)
    same(featio.read("second").data, VALUES + 1)
    run("compare", first, second, status=1)
    run("compare", first, first)


def test_a_zip_of_pickles_is_still_a_folder():
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.writestr("set/data.pkl", pickle.dumps(VALUES))
        archive.writestr("set/more.pkl", pickle.dumps(VALUES))
    assert len(featio.read("a.zip")) == 48


def test_a_changed_value_fails_the_checksum_even_of_a_view():
    sound = as_zip(tensor(Storage(VALUES), (2,)))
    Path("a.pt").write_bytes(sound.replace(VALUES.tobytes(), (-VALUES).tobytes()))
    with pytest.raises(featio.FormatError, match="checksum"):
        featio.read("a.pt")


@pytest.mark.parametrize("marks", [["byteorder", ".data/version"], ["byteorder", "version"]])
def test_an_exported_program_is_not_walked_as_a_folder(marks):
    with zipfile.ZipFile("model.pt2", "w") as archive:
        for name in ["archive_version", *marks]:
            archive.writestr(f"model/{name}", "3\n")
    with pytest.raises(featio.FormatError, match="PyTorch"):
        featio.read("model.pt2")


SAVED_BY_PYTORCH = """
import pickle, numpy, torch
cube = torch.arange(-12.0, 12.0).reshape(2, 3, 4)
types = "float64 float16 bfloat16 int64 int32 int16 int8 bool".split()
tensors = {name: cube.to(getattr(torch, name)) for name in types}
tensors |= {name: cube.abs().to(getattr(torch, name)) for name in ["uint8", "uint16", "uint64"]}
tensors |= dict(permuted=cube.permute(2, 0, 1), sliced=cube[:, 1, 1::2], scalar=cube[1, 1, 1])
tensors |= dict(expanded=cube[0, 1].expand(3, 4), parameter=torch.nn.Parameter(cube))
tensors |= torch.nn.Sequential(torch.nn.Linear(3, 2), torch.nn.BatchNorm1d(2)).state_dict()
everything = tensors | dict(sparse=cube.to_sparse(), module=torch.nn.Linear(1, 1))
torch.save(everything, "zip.pt")
torch.save(everything, "protocol4.pt", pickle_protocol=4)
torch.save(everything, "legacy.pt", _use_new_zipfile_serialization=False)
with open("ordinary.pkl", "wb") as file:
    pickle.dump(everything, file)
delivered = {torch.bfloat16: torch.float32, torch.bool: torch.uint8}
def as_delivered(own):
    return numpy.atleast_1d(own.detach().to(delivered.get(own.dtype, own.dtype)).numpy())
numpy.savez("expected.npz", **{name: as_delivered(own) for name, own in tensors.items()})
"""


def test_what_pytorch_itself_saves():
    python = os.environ.get("FEATIO_TORCH_PYTHON", sys.executable)
    if subprocess.run([python, "-c", "import torch"], capture_output=True).returncode:
        pytest.skip("PyTorch is absent; FEATIO_TORCH_PYTHON may name a Python that has it")
    subprocess.run([python, "-c", SAVED_BY_PYTORCH], check=True, timeout=HANG)
    for path in ["zip.pt", "protocol4.pt", "legacy.pt", "ordinary.pkl"]:
        for name, expected in np.load("expected.npz").items():
            same(featio.read(path, key=name).data, expected)
        with pytest.raises(featio.FormatError, match="sparse tensor"):
            featio.read(path, key="sparse")
