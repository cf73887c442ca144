"""A match is a match: folders, their epsilons, and the files in them that featio cannot read."""

import json
import shutil

import featio
import numpy as np
import pytest
from conftest import run
from makers import save

DUMP = b"\x00\x01\xfe\xff" * 9


@pytest.fixture(autouse=True)
def folders(in_scratch_folder):
    save("gold/a.dat", "# 0.1\n1 2\n")
    save("gold/sub/b.dat", "# 1e-6\n3 4\n")
    save("out/a.dat", "1.05 2\n")
    save("out/sub/b.dat", "3 4\n")


def each(*options, status, sides=("out", "gold")):
    report = json.loads(run("compare", *sides, "--each", "--json", *options, status=status).out)
    assert report["ok"] == (status == 0)
    return {file["name"]: file for file in report["files"]}


def verdicts(files):
    return {name: file["ok"] for name, file in files.items()}


@pytest.mark.parametrize("options", [[], ["--shape", "-1"], ["--shape", "1,4"]])
def test_each_gold_file_has_its_own_epsilon(options):
    assert "from 1e-6 to 0.1" in run("compare", "out", "gold", *options).out
    save("out/sub/b.dat", "3.05 4\n")
    report = run("compare", "out", "gold", *options, status=1).out
    assert "1 of 4 values differ" in report and "in sub/b.dat" in report and "--each" in report


def test_a_gold_file_without_an_epsilon_borrows_none():
    save("gold/sub/b.dat", "3 4.001\n")
    assert featio.compare("out", "gold").mismatches == 1
    assert featio.compare([1.05, 2, 3, 4], "gold").mismatches == 1


def test_epsilons_stay_with_their_sources_in_a_container():
    featio.convert("gold", "gold.npz")
    assert not featio.compare([1, 2, 3.05, 4], "gold.npz")


@pytest.mark.parametrize("name", ["c.bin", "c.png", "c.log"])
def test_files_that_are_passed_over_must_be_the_same(name):
    content = b"result: none" if name == "c.log" else DUMP
    save(f"gold/{name}", content)
    save(f"out/{name}", content)
    run("compare", "out", "gold")
    save(f"out/{name}", content + b"!")
    report = run("compare", "out", "gold", status=1).out
    assert name in report and "--each" in report
    run("compare", "out", shutil.make_archive("gold", "zip", "gold"), status=1)
    run("compare", "out", "gold", "--glob", "*.dat")


@pytest.mark.parametrize("side", ["out", "gold"])
def test_a_dump_on_one_side_fails_and_a_readme_does_not(side):
    save(f"{side}/README.md", "About these files")
    run("compare", "out", "gold")
    save(f"{side}/c.bin", DUMP)
    assert "c.bin" in run("compare", "out", "gold", status=1).out


def test_each_pairs_files_of_any_formats_and_shapes():
    np.save("out/sub/c.npy", np.array([[0.1], [0.2], [0.3]], "f4"))
    save("gold/sub/c.csv", "0.1\n0.2\n0.3\n")
    files = each(status=0)
    assert [(name, file["atol"]) for name, file in files.items()] == [
        ("a", 0.1),
        ("sub/b", 1e-6),
        ("sub/c", 0),
    ]
    assert run("compare", "out", "gold", "--each").out.endswith("match: 3 files\n")
    assert verdicts(each("--atol", 0.01, status=1)) == {"a": False, "sub/b": True, "sub/c": True}
    assert list(each("--glob", "sub/*", status=0)) == ["sub/b", "sub/c"]
    assert featio.compare("out", "gold", each=True).files[2].count == 3


def test_each_goes_on_past_files_that_fail():
    save("out/extra.dat", "1")
    save("gold/missing.dat", "1")
    save("out/dump.bin", DUMP)
    save("gold/dump.bin", DUMP)
    save("out/a.dat", "1 2\n3 x\n")
    files = each(status=1)
    assert [name for name, ok in verdicts(files).items() if ok] == ["sub/b"]
    assert "out/a.dat: line 2" in files["a"]["reasons"][0]
    assert "unreadable" in files["dump"]["reasons"][0]
    assert "has no reference" in files["extra"]["reasons"][0]
    assert "has no result" in files["missing"]["reasons"][0]
    assert run("compare", "out", "gold", "--each", status=1).out.endswith("4 of 5 files\n")


def test_files_that_share_a_stem_pair_by_their_whole_names():
    save("out/a.txt", "7")
    save("gold/a.txt", "8")
    save("out/a.txt.csv", "9")
    save("gold/a.txt.csv", "9")
    expected = {"a.dat": True, "a.txt": False, "a.txt.csv": True, "sub/b": True}
    assert verdicts(each(status=1)) == expected


def test_each_takes_archives():
    archive = shutil.make_archive("gold", "zip", "gold")
    assert list(each(status=0, sides=("out", archive))) == ["a", "sub/b"]


def test_each_needs_two_folders_with_files(tmp_path):
    (tmp_path / "empty").mkdir()
    assert "no files" in run("compare", "empty", "empty", "--each", status=1).err
    assert verdicts(each(status=1, sides=("empty", "gold"))) == {"a": False, "sub/b": False}
    assert "this is a file" in run("compare", "out/a.dat", "gold", "--each", status=2).err
    run("compare", "absent", "gold", "--each", status=2)
