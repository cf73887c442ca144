"""Makes one array of over 4 GiB from 5.2 GB of MPF files, in each container, and checks it."""

import argparse
from pathlib import Path

import inputs
import numpy as np
from areas import table_head, table_row
from scale import in_scratch_folder, measure
from scale_cases import featio

EXTENSIONS = ["npy", "npz", "safetensors", "arrow", "parquet", "h5"]


def check_last_file(output: Path) -> None:
    """The last records lie beyond 4 GiB, where a 32-bit offset would have wrapped."""
    loaded = np.load(output, mmap_mode="r")
    data = loaded if output.suffix == ".npy" else loaded["data"]
    last = inputs.mpf_rows((inputs.mpf_folder() / "1300.mpf").read_bytes())["vector"]
    assert np.array_equal(data[-len(last) :], last)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("extensions", nargs="*", default=EXTENSIONS, help="default: %(default)s")
    arguments = parser.parse_args()
    print(table_head("5.2 GB of MPF files to", "`convert`", "`check` of the result"))
    with in_scratch_folder():
        Path("mpf").mkdir()
        for index in range(9):
            Path("mpf", str(index)).symlink_to(inputs.mpf_folder())
        for extension in arguments.extensions:
            output = Path(f"large.{extension}")
            written = measure(featio("convert", "mpf", "-o", output))
            print(table_row(extension, written, measure(featio("check", output))), flush=True)
            if extension in ("npy", "npz"):
                check_last_file(output)
            output.unlink()


if __name__ == "__main__":
    main()
