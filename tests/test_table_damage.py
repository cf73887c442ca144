"""Each byte of other programs' tables is changed, or begins a huge number, under a memory cap."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.feather
import pyarrow.parquet as pq
import pytest
from conftest import run

# An allocation that is refused ends the process, so a child does the reading.
READ_ALL_CHANGES = r"""
import resource, sys, warnings
from pathlib import Path
import featio

warnings.simplefilter("ignore")
whole = Path("sound").read_bytes()
featio.read("sound")
pages = int(Path("/proc/self/statm").read_text().split()[0])
resource.setrlimit(resource.RLIMIT_AS, (pages * resource.getpagesize() + (400 << 20),) * 2)
refused = 0
for position, byte in enumerate(whole):
    for changed in bytes([byte ^ 0x40]), b"\xfe\xff\xff\x7f":
        print(position, changed, file=sys.stderr)
        Path("changed").write_bytes(whole[:position] + changed + whole[position + len(changed) :])
        try:
            featio.read("changed", threads=1, format=sys.argv[1], limits={"memory": 100 << 20})
        except (featio.FormatError, MemoryError) as error:
            assert "changed" in str(error), error
            refused += 1
assert refused > len(whole) // 10
"""

TABLE = pa.table(
    {"x": [[1.5, 2.5], [3.5, 4.5], [5.5, 6.5]] * 3, "label": ["cat", "dog", "cat"] * 3}
)
CODED = TABLE.set_column(1, "label", TABLE["label"].dictionary_encode())
VIEWS = pa.table(
    {
        "x": TABLE["x"].to_pylist(),
        "label": ["a label that is too long for its view"] * 9,
    },
    pa.schema({"x": pa.list_view(pa.float32()), "label": pa.string_view()}),
)


def parquet(**options):
    return "parquet", lambda: pq.write_table(TABLE, "sound", store_schema=False, **options)


def arrow(table, compression):
    return "arrow", lambda: pa.feather.write_feather(table, "sound", compression=compression)


@pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on the address space")
@pytest.mark.parametrize(
    ("name", "write"),
    [
        parquet(),
        parquet(compression="zstd", data_page_version="2.0"),
        parquet(
            compression="none",
            use_dictionary=False,
            column_encoding={"label": "DELTA_BYTE_ARRAY", "x.list.element": "BYTE_STREAM_SPLIT"},
        ),
        arrow(CODED, "lz4"),
        arrow(TABLE, "zstd"),
        arrow(VIEWS, "uncompressed"),
    ],
)
def test_no_damage_ends_the_process(name, write):
    write()
    command = [sys.executable, "-c", READ_ALL_CHANGES, name]
    done = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr[-600:]


@pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on the address space")
@pytest.mark.parametrize("kind", ["dictionary", "prefixes", "arrow"])
def test_a_long_label_for_many_rows_does_not_end_the_process(kind):
    import resource

    rows = 10_000
    labels = pa.DictionaryArray.from_arrays(np.zeros(rows, "i4"), ["x" * 20_000])
    table = pa.table({"data": np.zeros(rows, "f4"), "label": labels})
    if kind == "arrow":
        pa.feather.write_feather(table, "a")
    elif kind == "dictionary":
        pq.write_table(table, "a", store_schema=False, compression="zstd")
    else:
        table = table.set_column(1, "label", labels.dictionary_decode())
        encoding = {"label": "DELTA_BYTE_ARRAY"}
        pq.write_table(table, "a", use_dictionary=False, column_encoding=encoding)

    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (150 << 20,) * 2)

    # Shared prefixes have to be copied, and so has each row's label in an output of strings.
    for output, fails in ("a.npz", kind == "prefixes"), ("a.parquet", True):
        done = run("convert", "a", "--threads", 1, "-o", output, preexec_fn=cap, status=int(fails))
        assert ("memory limit" in done.err) == fails


@pytest.mark.parametrize("version", ["1.0", "2.0"])
def test_a_brotli_page_is_not_unpacked_beyond_its_stated_size(version):
    table = pa.table({"data": np.zeros(10_000, "f4")})
    pq.write_table(
        table, "a", compression="brotli", use_dictionary=False, data_page_version=version
    )
    run("check", "a")
    content = bytearray(Path("a").read_bytes())
    # After the magic number and the page's kind comes its size: 3 bytes, the highest last.
    assert content[6] == 0x15 and content[9] == 4
    content[9] = 1
    Path("a").write_bytes(content)
    assert "byte 4: damaged: a page is larger than it says" in run("check", "a", status=1).out
