"""Real C and C++ programs, built outside the checkout against what scripts/package makes."""

import os
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest
from conftest import run
from makers import save
from packaged import EXAMPLES, PROGRAMS, execute, needs, package

pytestmark = [needs("cc", "gcc"), needs("pkg-config", "pkg-config")]

STRICT = ["-Wall", "-Wextra", "-Werror", "-pedantic"]
CASES = ["reading", "writing", "comparing", "by_name", "bad_arguments", "threads"]


def flags(*asked):
    search = {**os.environ, "PKG_CONFIG_PATH": str(package() / "lib" / "pkgconfig")}
    return shlex.split(execute("pkg-config", *asked, "featio", env=search).stdout)


@pytest.fixture(scope="module")
def calls(tmp_path_factory):
    program = tmp_path_factory.mktemp("c") / "calls"
    linking = [*flags("--cflags", "--libs"), "-pthread"]
    execute("cc", "-std=c11", *STRICT, PROGRAMS / "calls.c", *linking, "-o", program)
    return program


@pytest.fixture
def inputs():
    save("gold.dat", "# 0.01\n0.1 -2.5\n3e2\n")
    save("bad.dat", "1 2\n3 x4\n")
    save("empty.dat", "")
    save("table.csv", "mass,top speed\n1,2\n3,NA\n")
    np.save("cube.npy", np.arange(24, dtype="i2").reshape(2, 3, 4))
    arrays = {"mask": [False, True], "z": [1 + 2j]}
    np.savez("model.npz", **arrays)
    np.savez("port.npz", **{f"net/{name}": array for name, array in arrays.items()})


@pytest.mark.parametrize(
    "case", ["reading", "comparing", "by_name", "bad_arguments", "threads", "fast_math"]
)
def test_calls_answer_as_the_header_says_and_print_nothing(calls, inputs, case):
    done = execute(calls, case)
    assert done.stdout + done.stderr == ""
    assert not Path("no.npy").exists()


def test_numpy_reads_what_c_wrote(calls):
    execute(calls, "writing")
    matrix = [[1, 2, 3], [4, 5, 6.5]]
    assert np.load("矩阵 1.npy").tolist() == matrix
    assert np.load(b"\xff.npy").tolist() == [1, 2]
    assert Path("out.dat").read_text() == "# 0.5\n1.0 2.0 3.0\n4.0 5.0 6.5\n"
    assert np.load("narrow.npy").dtype == np.float32
    assert np.load("scalar.npy").tolist() == [2]
    assert np.load("none.npy").shape == (0,)
    assert not Path("whole.npy").exists()


@needs("valgrind", "valgrind")
def test_nothing_leaks(calls, inputs):
    execute("valgrind", "--leak-check=full", "--error-exitcode=9", calls, *CASES)


def check_example():
    gold = shutil.copy(EXAMPLES / "data" / "gold.dat", ".")
    report = execute("./a.out", gold).stdout
    assert np.load("result.npy") == pytest.approx(np.loadtxt(gold), abs=1e-4)
    assert report == run("compare", "result.npy", gold, "--shape", "-1").out
    assert "2 of 3 values differ" in execute("./a.out", save("off.dat", "0 5 5"), status=1).stdout
    assert "absent.dat" in execute("./a.out", "absent.dat", status=2).stderr


def test_the_c_example_with_the_shared_library():
    source = EXAMPLES / "c" / "main.c"
    execute("cc", "-std=c99", *STRICT, source, *flags("--cflags", "--libs"), "-lm")
    check_example()


def test_the_c_example_with_the_static_library():
    archive = package() / "lib" / "libfeatio.a"
    system = [flag for flag in flags("--static", "--libs-only-l") if flag != "-lfeatio"]
    execute("cc", EXAMPLES / "c" / "main.c", *flags("--cflags"), archive, *system)
    check_example()


@needs("c++", "g++")
def test_the_cpp_example():
    execute("c++", "-std=c++11", *STRICT, EXAMPLES / "c" / "main.cpp", *flags("--cflags", "--libs"))
    check_example()
