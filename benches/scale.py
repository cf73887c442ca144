"""Time and peak memory of the command on large inputs, with at most 256 files open."""

import os
import resource
import shutil
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import inputs
import numpy as np

COMMAND = os.environ.get("FEATIO_COMMAND", str(Path(sys.executable).with_name("featio")))
SCRATCH = inputs.FOLDER / "scale"

# A child's peak memory starts from that of the process that forked it, so a small one does that.
LAUNCHER = """
import os, sys
status, usage = os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)[1:]
print(usage.ru_maxrss)
sys.exit(status != 0)
"""


def measure(*arguments: object) -> str:
    def few_files() -> None:
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))

    command = [sys.executable, "-S", "-c", LAUNCHER, COMMAND, *map(str, arguments)]
    start = time.perf_counter()
    done = subprocess.run(
        command, cwd=SCRATCH, capture_output=True, text=True, preexec_fn=few_files
    )
    assert done.returncode == 0, done.stderr
    return f"{time.perf_counter() - start:.1f} s, {int(done.stdout.split()[-1]) >> 10} MiB"


def convert(*arguments: object) -> str:
    """Measures a second run, since the first may find the input gone from the cache."""
    for _ in range(2):
        (SCRATCH / "out.npy").unlink(missing_ok=True)
        result = measure("convert", *arguments, "-o", "out.npy")
    return result


def growth(tenfold: bool) -> dict[str, str]:
    copies, results = 10 if tenfold else 1, {}
    table = inputs.fixed_spaced().read_bytes()
    for name, content in ("table.txt", table), ("line.txt", table.replace(b"\n", b" ")):
        with open(SCRATCH / name, "wb") as file:
            file.writelines([content] * copies)
    results["100 MB table"] = convert("table.txt", "--dtype", "f32")
    results["100 MB on one line, `--shape -1`"] = convert(
        "line.txt", "--dtype", "f32", "--shape", -1
    )
    results["100 MB on one line, as a row"] = convert("line.txt", "--dtype", "f32")
    clip = inputs.makers.blob(np.ones((1, 512), "f4"))
    with zipfile.ZipFile(SCRATCH / "clips.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for index in range(20_000 * copies):
            name = f"clips/v{index // 40}/{index % 40 * 16 + 1:06}.pool5"
            archive.writestr(name, clip)
            inputs.makers.save(SCRATCH / name, clip)
    results["20,000 clips"] = convert("clips")
    results["a zip of 20,000 members"] = convert("clips.zip")
    return results


def five_gigabytes() -> None:
    """One npy over 4 GiB is made from 5.2 GB of MPF files, and every container from them too."""
    folders = [inputs.mpf_folder()] * 9
    print("| 5.2 GB of MPF files to | `convert` | `check` of the result |\n| --- | --- | --- |")
    for index, folder in enumerate(folders):
        (SCRATCH / "mpf").mkdir(exist_ok=True)
        (SCRATCH / "mpf" / str(index)).symlink_to(folder)
    for extension in "npy", "npz", "safetensors", "arrow", "parquet", "h5":
        output = SCRATCH / f"large.{extension}"
        written = measure("convert", "mpf", "-o", output)
        print(f"| {extension} | {written} | {measure('check', output)} |", flush=True)
        if extension in ("npy", "npz"):
            data = np.load(output, mmap_mode="r")
            last = inputs.mpf_rows((folders[0] / "1300.mpf").read_bytes())["vector"]
            assert np.array_equal((data if extension == "npy" else data["data"])[-3755:], last)
        output.unlink()


def main() -> None:
    shutil.rmtree(SCRATCH, ignore_errors=True)
    SCRATCH.mkdir(parents=True)
    try:
        if "large" not in sys.argv:
            usual, tenfold = growth(False), growth(True)
            print("| Input to npy | As named | Ten times that |\n| --- | --- | --- |")
            print(
                *(f"| {name} | {usual[name]} | {tenfold[name]} |" for name in usual), "", sep="\n"
            )
        if "growth" not in sys.argv:
            five_gigabytes()
    finally:
        shutil.rmtree(SCRATCH)


if __name__ == "__main__":
    main()
