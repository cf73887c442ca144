"""A keyword with a value that it cannot take is named in its error."""

import re

import featio
import numpy as np
import pytest
from conftest import run
from featio._options import ConvertOptions
from makers import save


def test_the_keywords_are_the_flags_that_the_library_declares():
    flags = re.findall(r"^ +(?:-\w, )?--([\w-]+)", run("convert", "--help").out, re.MULTILINE)
    renamed = {"from": "format", "limit": "limits", "with": "fields"}
    keywords = {renamed.get(flag, flag.replace("-", "_")) for flag in flags}
    assert (
        keywords - {"help", "output", "quiet"} | {"progress"}
        == ConvertOptions.__annotations__.keys()
    )


@pytest.mark.parametrize("name", ConvertOptions.__annotations__)
@pytest.mark.parametrize("value", [object(), 1j])
def test_every_option_names_itself(name, value):
    with pytest.raises(TypeError, match=f"^{name} must be"):
        featio.convert(save("a.txt", "1 2\n"), "a.npy", **{name: value})


@pytest.mark.parametrize(
    "name, value",
    [
        ("skip_rows", "2"),
        ("skip_rows", 1.5),
        ("threads", True),
        ("skip_footer", -1),
        ("flatten", "yes"),
        ("shape", "2,x"),
        ("columns", [1.5]),
        ("shard", (1, 2, 3)),
        ("limits", {"memory": "1G"}),
        ("limits", {"speed": 1}),
        ("rows", "a:b"),
        ("rows", slice(0, 9, 2)),
        ("rows", (5, 2)),
        ("rows", -1),
        ("missing", [None]),
        ("glob", 5),
        ("on_error", "ignore"),
    ],
)
def test_near_misses(name, value):
    with pytest.raises(ValueError, match=f"^{name} must be"):
        featio.read(save("a.txt", "1 2\n"), **{name: value})


def test_numpys_scalars_serve_as_values():
    options = {"skip_rows": np.int64(1), "header": np.False_, "columns": np.arange(1)}
    assert featio.read(save("a.txt", "1 2\n3 4\n"), **options).data.tolist() == [[3]]


@pytest.mark.parametrize(
    "name",
    ["dtype", "comments", "delimiter", "skiprows", "usecols", "ndmin", "encoding", "max_rows"],
)
@pytest.mark.parametrize("value", [1.5, [object()]])
def test_loadtxt_names_its_keywords(name, value):
    with pytest.raises((TypeError, ValueError), match=name):
        featio.loadtxt(["1 2"], **{name: value})
