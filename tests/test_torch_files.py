"""PyTorch's files, as PyTorch itself saves them, and through the command."""

import os
import subprocess
import sys
import zipfile
from pathlib import Path

import featio
import numpy as np
import pytest
from conftest import HANG, run
from makers import same

# A tensor of one byte, in protocol 0.
TENSOR = (
    "ctorch._utils\n_rebuild_tensor\n((Vstorage\nctorch\nByteStorage\nV0\nVcpu\nI1\ntQI0\n(t(ttR."
)


@pytest.mark.parametrize("extension", ["pt", "bin", "ckpt", "zip", "npz", "pkl", "pth.tar", "txt"])
def test_compare_takes_a_zip_for_one_file_whatever_its_name(extension):
    first, second = f"a.{extension}", f"b.{extension}"
    for path, value in (first, b"\1"), (second, b"\2"):
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("any/data.pkl", TENSOR)
            archive.writestr("any/data/0", value)
    run("compare", first, second, status=1)
    run("compare", first, first)


SAVED_BY_PYTORCH = """
import pickle, numpy, torch
cube = torch.arange(-12.0, 12.0).reshape(2, 3, 4)
types = "float64 float16 bfloat16 int64 int32 int16 int8 bool complex64 complex128".split()
tensors = {name: cube.to(getattr(torch, name)) for name in types}
tensors |= {name: cube.abs().to(getattr(torch, name)) for name in ["uint8", "uint16", "uint64"]}
tensors |= dict(permuted=cube.permute(2, 0, 1), sliced=cube[:, 1, 1::2], scalar=cube[1, 1, 1])
tensors |= dict(expanded=cube[0, 1].expand(3, 4), parameter=torch.nn.Parameter(cube))
tensors |= torch.nn.Sequential(torch.nn.Linear(3, 2), torch.nn.BatchNorm1d(2)).state_dict()
everything = tensors | dict(sparse=cube.to_sparse(), module=torch.nn.Linear(1, 1))
everything |= dict(conj=(cube * 1j).conj())
torch.save(everything, "zip.pt")
torch.save(everything, "protocol4.pt", pickle_protocol=4)
torch.save(everything, "legacy.pt", _use_new_zipfile_serialization=False)
with open("ordinary.pkl", "wb") as file:
    pickle.dump(everything, file)
delivered = {torch.bfloat16: torch.float32}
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
        with pytest.raises(featio.FormatError, match="resolve_conj"):
            featio.read(path, key="conj")


def test_rows_are_read_in_place_and_only_a_whole_read_verifies_the_checksum():
    tensor = TENSOR.replace("I1\ntQI0\n(t(t", "I6\ntQI0\n(I3\nI2\nt(I2\nI1\nt")
    with zipfile.ZipFile("a.pt", "w") as archive:
        archive.writestr("any/data.pkl", tensor)
        archive.writestr("any/data/0", b"uvwxyz")
    Path("a.pt").write_bytes(Path("a.pt").read_bytes().replace(b"uvwxyz", b"uvwxy!"))
    assert bytes(featio.open("a.pt")["data"][1]) == b"wx"
    with pytest.raises(featio.FormatError, match="checksum"):
        featio.read("a.pt")
