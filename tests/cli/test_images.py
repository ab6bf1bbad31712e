"""An image file gives the levels that Pillow shows, or an error that says why not."""

import io
import re
import struct
import zlib
from collections import defaultdict

import numpy as np
import pytest
from deployed import node, normal, save
from harness import harrow, results
from pictures import HEIGHT, KINDS, WIDTH, by_pillow, chunk, noise, packed, png, shown, tiff
from PIL import Image

EXTENSIONS = ["png", "jpeg", "bmp", "gif", "tiff", "webp", "pbm", "pnm"]


def lay_out(folder, files, height=HEIGHT, width=WIDTH):
    """The flags for a run on `files`, whose rows are in the order of their names."""
    (folder / "d").mkdir(parents=True)
    for name, content in files.items():
        (folder / "d" / name).write_bytes(content)
    weights = normal(3 * height * width, 2)
    nodes = [node("Flatten", ["x"], ["f"]), node("MatMul", ["f", "w"], ["y"])]
    model = save(folder / "m.onnx", nodes, {"w": weights - weights.mean(0)}, {"x": [1, 3, height, width]})
    return "--model", model, "--data", folder / "d", "--epsilon", 1e-6


def assert_read_as(folder, cases):
    """`cases` maps a file's name to its bytes and its levels. A spec's bounds show what was read."""
    by_size = defaultdict(dict)
    for name, (content, levels) in sorted(cases.items()):
        by_size[levels.shape[:2]][name] = content
    for (height, width), files in by_size.items():
        place = folder / f"{height}x{width}"
        harrow("spec", *lay_out(place, files, height, width), "--to", place / "specs")
        specs = [line.split(",")[1] for line in (place / "specs/instances.csv").read_text().splitlines()]
        for name, spec in zip(files, specs, strict=True):
            upper = re.findall(r"\(<= X_\d+ ([-\d.e]+)\)", (place / "specs" / spec).read_text())
            levels = np.rint(255 * np.float64(upper)).reshape(3, height, width).transpose(1, 2, 0)
            np.testing.assert_array_equal(levels, np.broadcast_to(cases[name][1], levels.shape), name)


@pytest.mark.parametrize("extension", EXTENSIONS)
def test_images_are_what_pillow_shows(tmp_path, extension):
    files = {
        f"{re.sub(r'[^\w]', '-', kind)}-{seed}.{extension}": make(
            np.random.default_rng([seed, zlib.crc32(kind.encode())])
        )
        for kind, make in KINDS.items()
        if kind.startswith(extension)
        for seed in range(6)
    }
    assert files
    assert_read_as(tmp_path, {name: (content, shown(content)) for name, content in files.items()})


def pam(kind, samples, top=255):
    head = f"P7\n# a note\nHEIGHT {HEIGHT}\nWIDTH {WIDTH}\nDEPTH {samples.shape[2]}\nMAXVAL {top}\n"
    return f"{head}TUPLTYPE {kind}\nENDHDR\n".encode() + b"".join(packed(samples, 8 if top < 256 else 16))


def test_netpbm_files_of_rare_kinds(tmp_path):
    levels = noise(np.random.default_rng(0), 4)
    grey, colours = levels[..., :1], levels[..., :3]
    raster = np.uint8(grey).tobytes()
    cases = {
        "bits.pam": (pam("BLACKANDWHITE", grey % 2, 1), grey % 2 * 255),
        "grey.pam": (pam("GRAYSCALE", grey * 256 + 7, 65535), grey),
        "grey-alpha.pam": (pam("GRAYSCALE_ALPHA", levels[..., :2]), grey),
        "colours.pam": (pam("RGB", colours * 4, 1020), colours),
        "colours-alpha.pam": (pam("RGB_ALPHA", levels), colours),
        "notes-in-numbers.pgm": (b"P5#a\n 1#b\n9 11 25#c\r5#d\n\n" + raster, grey),
        "two-pictures.pgm": (b"P5 19 11 255 " + raster + b"P5 1 1 255 x", grey),
        "raster-like-a-note.pgm": (
            b"P5 19 11 255\n# \n" + raster[3:],
            np.r_[35, 32, 10, grey.flat[3:]].reshape(grey.shape),
        ),
    }
    assert_read_as(tmp_path, cases)


def sized(form, place, sizes):
    file = by_pillow(form, "RGB", np.random.default_rng(0))
    place = file.index(place) + len(place) if isinstance(place, bytes) else place
    return file[:place] + sizes + file[place + len(sizes) :]


def refusals():
    rng = np.random.default_rng(0)
    huge = chunk(b"IHDR", struct.pack(">IIBB3x", 60000, 60000, 8, 2))
    yield sized("PNG", 8, huge), "60000 by 60000 pixels are more than"
    yield sized("JPEG", b"\xff\xc0\0\x11\x08", struct.pack(">HH", 60000, 60000)), "are more than"
    yield sized("BMP", 18, struct.pack("<ii", 60000, -60000)), "are more than"
    yield sized("GIF", 6, struct.pack("<HH", 60000, 60000)), "are more than"
    yield tiff(2, 3, 8, rng, tiled=True, tags={322: [60000], 323: [60000]}), "are more than"
    yield b"P5 60000 60000 255\n", "are more than"
    for mode in ("F", "I"):
        Image.new(mode, (WIDTH, HEIGHT), 100).save(file := io.BytesIO(), "TIFF")
        yield file.getvalue(), "a TIFF of floats or signed numbers cannot be read"
    yield tiff(1, 1, 32, rng), "a TIFF of 32 bits"
    yield tiff(1, 5, 8, rng), "a TIFF of 5 channels"
    yield by_pillow("TIFF", "LAB", rng), "colour space 8"
    yield sized("BMP", 30, b"\4"), "the compression 4"
    yield pam("CMYK", noise(rng, 4)), "a PAM of the type 'CMYK'"
    yield b"P5 1 1 0\n\0", "maximum is not from 1 to 65535"
    yield b"P2 1 1 15 16", "16 is over its maximum"
    yield b"P2 1 1 15 -1", "'-1' stands where a number belongs"
    yield b"Pf\n1 1\n-1.0\n\0\0\0\0", "this is no PNG"
    yield b"", "the file is empty"
    for make in KINDS.values():
        file = make(rng)
        try:
            shown(half := file[: len(file) // 2])
        except (OSError, ValueError, SyntaxError):
            yield half, "the image is (cut short|damaged)"


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_file_that_cannot_be_read_rightly_says_why(tmp_path, out):
    files, causes = zip(*refusals(), strict=True)
    names = [f"b{place:03}.png" for place in range(len(files))]
    whole = {"a.png": png(2, 8, np.random.default_rng(0))}
    flags = lay_out(tmp_path, whole | dict(zip(names, files, strict=True)))
    harrow("run", *flags, "--evaluations", 10000, "--out", out, status=2)
    first, *rows = results(out)
    assert first["status"] != "error"
    for row, name, cause in zip(rows, names, causes, strict=True):
        assert re.search(f"{name}: .*{cause}", row["message"])
