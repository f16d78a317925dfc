"""From image files of all kinds to the pixels that a network sees."""

import os
import struct
import time
import zlib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from benchmark import File, Files, Folder, InputError
from benchmark.data import image_files, stores
from pictures import encoded, feed, fill, given, noise, put, served

ORANGE = Image.new("RGB", (20, 14), (200, 100, 50))


def decoded(content, side=8):
    (image,) = Files(None, Path()).decode([File.of_bytes("a", content)], side)
    return image.transpose(1, 2, 0).astype(int)


def png_that_claims(width, height):
    content = bytearray(encoded(ORANGE))
    content[16:24] = struct.pack(">II", width, height)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    return bytes(content)


@pytest.mark.parametrize(
    ("image", "kind", "colour"),
    [
        *((ORANGE, kind, (200, 100, 50)) for kind in ("JPEG", "PNG", "WEBP", "BMP", "GIF", "TIFF")),
        (ORANGE.convert("CMYK"), "JPEG", (200, 100, 50)),
        (ORANGE.quantize(), "PNG", (200, 100, 50)),
        (Image.new("L", (9, 30), 70), "JPEG", 70),
        (Image.new("1", (1, 1), 1), "PNG", 255),
        (Image.new("I;16", (9, 9), 70 * 257), "PNG", 70),
        (Image.new("I;16", (9, 9), 70 * 16), "TIFF", 70),
        (Image.new("I;16B", (9, 9), 70 * 257), "TIFF", 70),
        (Image.new("RGBA", (9, 9), (200, 100, 50, 255)), "PNG", (200, 100, 50)),
        (Image.new("RGBA", (9, 9), (0, 0, 0, 0)), "PNG", 255),
        (Image.new("LA", (9, 9), (0, 128)), "PNG", 127),
    ],
    ids=lambda value: getattr(value, "mode", str(value)),
)
def test_every_ordinary_kind_keeps_its_colour(image, kind, colour):
    assert np.abs(decoded(encoded(image, kind, lossless=True)) - colour).max() <= 2


def test_a_photo_is_turned_as_its_exif_says():
    upright, exif = noise("photo", (8, 8)), Image.Exif()
    exif[0x0112] = 6
    assert np.array_equal(decoded(encoded(upright.rotate(90), exif=exif)), upright)


def test_all_bad_files_are_named_at_once():
    bad = {
        "empty.png": (b"", "is empty"),
        "half.jpg": (encoded(noise("a", (99, 99)), "JPEG")[:2000], "can't be decoded"),
        "page.jpg": (b"<html>Not found</html>", "is damaged"),
        "drawing.jpg": (b"%!PS-Adobe-3.0 EPSF-3.0\n%%BoundingBox: 0 0 9 9\n", "is damaged"),
        "huge.png": (png_that_claims(50_000, 50_000), "is over the limit of 178 megapixels"),
        "float.tif": (encoded(Image.new("F", (9, 9)), "TIFF"), "can't be decoded"),
    }
    files = [File.of_bytes(name, content) for name, (content, _) in bad.items()]
    with pytest.raises(InputError) as error:
        Files(None, Path()).decode([File.of_bytes("good.png", encoded(ORANGE)), *files], 8)
    assert all(f"{name} {fault}" in str(error.value) for name, (_, fault) in bad.items())
    assert "good.png" not in str(error.value)


def test_an_interrupted_decoding_goes_on_where_it_stopped(tmp_path, monkeypatch):
    files = Folder.open(fill(tmp_path, {"a": 100}) / "a").files
    decode, calls, most = image_files.decode, [], 120

    def counted(*arguments):
        if len(calls) >= most:
            raise KeyboardInterrupt
        calls.append(arguments)
        return decode(*arguments)

    monkeypatch.setattr(image_files, "decode", counted)
    with pytest.raises(KeyboardInterrupt):
        feed(given(files), tmp_path, "plain", 12)
    most = 1000
    pixels = served(feed(given(files), tmp_path, "plain", 12), 200)
    assert len(calls) == 200
    assert np.array_equal(pixels, [np.array(noise(f"a/{file.name}")) for file in files * 2])


def test_a_remembered_hash_follows_an_edit_that_keeps_size_and_date(tmp_path, monkeypatch):
    monkeypatch.setattr(stores, "COARSEST_CLOCK_SECONDS", 0.02)
    path = put(tmp_path / "data" / "a", b"one")
    before, hashes = path.stat(), []
    for content in (b"one", b"two", b"one"):
        path.write_bytes(content)
        os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
        time.sleep(0.03)
        files = Folder.open(path.parent).files
        hashes += Files(None, Path(), tmp_path / "scratch").digests(files)
    assert list((tmp_path / "scratch").rglob("*.json"))
    assert hashes[0] == hashes[2] != hashes[1]
