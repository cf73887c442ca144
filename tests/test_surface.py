"""A program written against the release keeps working. Rust has `released_surface.rs`."""

from pathlib import Path

import surface


def test_every_released_name_argument_flag_and_key_remains():
    present = surface.facts()
    lines = Path(__file__).with_name("released_surface.txt").read_text().splitlines()
    lost = []
    for line in lines:
        subject, facts = line.split(": ", 1)
        lost += [f"{subject}: {fact}" for fact in set(facts.split()) - present.get(subject, set())]
    assert lines and sorted(lost) == []
