"""HTK's parameter files, against files that are put together from the HTK Book's description."""

import struct
from pathlib import Path

import featio
import numpy as np
import pytest
from checks import refusal, same, save
from conftest import run

MFCC_E_D = 6 | 0x40 | 0x100
COMPRESSED = 0x400
CHECKSUM = 0x1000
FRAMES = np.random.default_rng(0).standard_normal((9000, 26)).astype("f4")

pytestmark = pytest.mark.filterwarnings("error")


def htk(frames, kind, order=">", period=50_000):
    """The file, and the values that it holds."""
    parts = [frames]
    if kind & COMPRESSED:
        high, low = frames.max(0), frames.min(0)
        scales = 2 * 32767 / (high - low)
        offsets = (high + low) * 32767 / (high - low)
        parts = [scales, offsets, np.round(frames * scales - offsets).astype("i2")]
        frames = (parts[2] + offsets) / scales
    body = b"".join(part.astype(part.dtype.newbyteorder(order)).tobytes() for part in parts)
    size = parts[-1][0].nbytes
    header = struct.pack(f"{order}iihH", len(body) // size, period, size, kind)
    if kind & CHECKSUM:
        number = np.frombuffer(body, f"{order}u2").astype(">u2").tobytes()
        body += struct.pack(f"{order}H", int.from_bytes(number, "big") % 36897)
    return header + body, frames


@pytest.mark.parametrize("order", "><")
@pytest.mark.parametrize("storage", [0, COMPRESSED, CHECKSUM, COMPRESSED | CHECKSUM])
def test_every_storage_is_read_and_a_copy_keeps_kind_and_period(order, storage):
    content, expected = htk(FRAMES, MFCC_E_D | storage, order)
    records = featio.read(save("utterance", content))
    same(records.data, expected)
    assert (records.meta[0]["kind"], records.meta[0]["frame_period"]) == ("MFCC_E_D", 50_000)
    featio.convert("utterance", "copy.htk")
    featio.write("written.htk", records)
    assert Path("copy.htk").read_bytes() == htk(expected, MFCC_E_D)[0]
    assert Path("written.htk").read_bytes() == htk(expected, MFCC_E_D)[0]


def test_other_records_are_written_as_user_frames_of_10_ms():
    featio.write("a.htk", FRAMES)
    assert Path("a.htk").read_bytes() == htk(FRAMES, 9, period=100_000)[0]


def test_a_waveform_stays_in_16_bits():
    content, samples = htk(np.int16([[-32768], [0], [258]]), 0, period=625)
    same(featio.read(save("a.htk", content)).data, samples)
    featio.convert("a.htk", "b.htk")
    assert Path("b.htk").read_bytes() == content


def test_third_differentials_make_the_kind_negative():
    content, _ = htk(FRAMES[:3], 11 | 0x8300)
    assert featio.read(save("a.plp", content)).meta[0]["kind"] == "PLP_D_A_T"


def test_damage_is_refused_with_its_cause():
    content, _ = htk(FRAMES, MFCC_E_D | CHECKSUM)
    changed = bytearray(content)
    changed[5000] ^= 1
    assert "checksum" in refusal(save("a.mfc", changed))
    assert "cut short: the header promises 9000 frames" in refusal(save("b", content[:-104]))
    assert "too long" in refusal(save("c.htk", content + b"\0"))
    assert "_V" in refusal(save("d.htk", htk(FRAMES, 6 | 0x4000)[0]))


def test_a_sphinx_file_is_named():
    content = struct.pack(">i", FRAMES.size) + FRAMES.astype(">f4").tobytes()
    assert "--from raw-f32be --skip-bytes 4" in refusal(save("a.mfc", content))


def test_files_of_different_periods_do_not_become_one():
    save("a.htk", htk(FRAMES, 6)[0])
    save("b.htk", htk(FRAMES, 6, period=100_000)[0])
    assert "100000" in run("convert", "a.htk", "b.htk", "-o", "c.htk", status=1).err
