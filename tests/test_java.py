"""Real Java programs, built outside the checkout against what scripts/package makes."""

import os
import shutil
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import featio
import numpy as np
import pytest
from conftest import run
from makers import mpf, save
from packaged import EXAMPLES, PROGRAMS, execute, needs, package

pytestmark = needs("javac", "default-jdk-headless")


def jar():
    return package() / "featio.jar"


@pytest.fixture(scope="module")
def java(tmp_path_factory):
    """Runs a case of Calls.java. The locale is ASCII, where Java itself cannot name every file."""
    classes = tmp_path_factory.mktemp("java")
    execute("javac", "-encoding", "UTF-8", "-cp", jar(), "-d", classes, PROGRAMS / "Calls.java")

    def case(name, *options):
        command = ["java", "-Xcheck:jni", *options, "-cp", f"{jar()}:{classes}", "Calls", name]
        done = execute(*command, env={**os.environ, "LC_ALL": "C"})
        assert "WARNING" not in done.stdout
        return done

    return case


@pytest.fixture
def inputs():
    save("gold.dat", "# 0.01\n0.1 -2.5\n3e2\n")
    save("bad.dat", "1 2\n3 x4\n")
    save("top.dat", "1.2.3\n4\n5\n")
    save("big.dat", "128 1e39\n")
    save("a.mpf", mpf("扼遏", np.array([[0, 127], [128, 255]], "u1")))
    np.save("half.npy", np.array([0.5, -3], "f2"))
    np.save("wide.npy", np.array([2**32 - 1], "u4"))


def test_file_io_gives_javas_bits(java):
    tokens = "1 -0 +7 007 -2147483648 .5 1. 1e-3f 2D 0x1.8p1 -NaN -Infinity 1e39 7e-46 4.9e-324"
    save("tokens.txt", "\n".join([*tokens.split(), "1.00000017881393432617187499"]))
    java("tokens")


def test_file_io_gives_javas_bits_for_the_sample_tokens(java, samples):
    rows = (samples / "floats" / "java_tokens.tsv").read_text("utf-8").split("\n")[1:]
    save("tokens.txt", "\n".join(row.split("\t")[0] for row in rows))
    java("tokens")


def test_file_io_reads_what_it_wrote_under_any_name(java):
    java("roundTrips")
    assert Path("结果 😀.dat").read_text() == "-128 0 127 \n"
    assert Path("out.dat").read_text() == "# 0.0001\n0.1 NaN \n"
    assert np.load("out.npy").tolist() == [[1, 2, 3], [4, 5, 6]]
    assert np.load("pixels.npy").tolist() == [1, 255]


def test_failures_are_exceptions_and_warnings_are_logged(java, inputs):
    assert "warning: big.dat" in java("failures").stderr
    assert Path("gold.dat").read_text().startswith("# 0.01\n0.1")


def test_records_give_each_type(java, inputs):
    java("records")


def test_containers_are_read_and_compared_by_name(java):
    save("t.csv", "id,label,x\nr1,dog,1\nr2,cat,2\n")
    np.savez("model.npz", **{"a.w": [[1.0], [2.0]], "b.w": [[3.0]]}, mask=[True], z=[1j])
    np.savez("port.npz", b_w=[[3.0]], a_w=[[1.0], [2.0]])
    java("byName")


def test_a_comparison_prints_the_commands_report(java, inputs):
    report = java("comparing").stdout
    options = ["--shape", "-1", "--ulp", "4"]
    assert report == run("compare", "result.npy", "gold.dat", *options, status=1).out


def test_threads_call_at_once_and_nothing_is_left_behind(java):
    os.mkdir("scratch")
    java("threads", "-Djava.io.tmpdir=scratch", "-XX:ActiveProcessorCount=8")
    assert os.listdir("scratch") == []


def test_a_heap_that_is_too_small_is_an_exception(java):
    np.save("large.npy", np.zeros((10_000, 1000), "f4"))
    save("words.txt", "label,x\n" + "".join(f"{'w' * 200}{at},1\n" for at in range(100_000)))
    java("smallHeap", "-Xmx16m")


def test_a_jar_for_another_platform_says_so(java):
    java("otherPlatform", "-Dos.arch=riscv64")


def test_the_jar_is_for_java_8_and_has_mavens_metadata():
    with zipfile.ZipFile(jar()) as archive:
        classes = [name for name in archive.namelist() if name.endswith(".class")]
        assert {archive.read(name)[7] for name in classes} == {52}
        pom = ElementTree.fromstring(archive.read("META-INF/maven/featio/featio/pom.xml"))
    names = [pom.findtext("{*}" + tag) for tag in ("groupId", "artifactId", "version")]
    assert names == ["featio", "featio", featio.__version__]


def test_the_example_needs_only_the_jar():
    for file in (jar(), EXAMPLES / "java" / "Main.java", EXAMPLES / "data" / "gold.dat"):
        shutil.copy(file, ".")
    execute("javac", "-cp", "featio.jar", "Main.java")
    done = execute("java", "-cp", "featio.jar:.", "Main", "gold.dat")
    assert done.stdout.startswith("match: 32 values")
    assert np.loadtxt("result.dat") == pytest.approx(np.loadtxt("gold.dat"), abs=1e-4)
