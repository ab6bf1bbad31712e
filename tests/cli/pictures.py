"""Random image files of many kinds. Those that Pillow cannot write are put together here."""

import io
import struct
import zlib
from functools import partial

import numpy as np
from PIL import Image

HEIGHT, WIDTH = 11, 19
ORIENTATION = 274


def noise(rng, channels, top=255):
    return rng.integers(0, top + 1, (HEIGHT, WIDTH, channels))


def picture(rng, mode):
    """Some of its pixels are fully transparent, if it has alpha."""
    if mode in ("1", "P", "PA"):
        return picture(rng, "RGB").quantize(int(rng.integers(2, 257))).convert(mode)
    if mode.startswith("I;16"):
        return Image.frombytes(mode, (WIDTH, HEIGHT), rng.bytes(2 * HEIGHT * WIDTH))
    levels = noise(rng, Image.getmodebands(mode))
    if mode.endswith("A"):
        levels[..., -1] *= rng.integers(0, 2, (HEIGHT, WIDTH))
    return Image.frombytes(mode, (WIDTH, HEIGHT), np.uint8(levels).tobytes())


def by_pillow(form, mode, rng, frames=1, turned=False, **options):
    first, *others = (picture(rng, mode) for _ in range(frames))
    if others:
        options |= {"save_all": True, "append_images": others}
    if turned:
        options["exif"] = Image.Exif()
        options["exif"][ORIENTATION] = int(rng.integers(2, 9))
    first.save(file := io.BytesIO(), form, **options)
    return file.getvalue()


def packed(samples, bits, order=">"):
    """The bytes of each row."""
    rows = samples.reshape(len(samples), -1)
    if bits >= 8:
        return [row.astype(f"{order}u{bits // 8}").tobytes() for row in rows]
    return [np.packbits(row[:, None] >> np.arange(bits)[::-1] & 1).tobytes() for row in rows]


def chunk(name, body):
    return struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(name + body))


def png(colour_type, bits, rng):
    """Interlacing, a transparent colour, a gamma, a background and significant bits come at random."""
    channels = {0: 1, 2: 3, 3: 1, 4: 2, 6: 4}[colour_type]
    samples, interlaced = noise(rng, channels, 2**bits - 1), int(rng.integers(2))
    adam7 = [(0, 0, 8, 8), (0, 4, 8, 8), (4, 0, 8, 4), (0, 2, 4, 4), (2, 0, 4, 2), (0, 1, 2, 2), (1, 0, 2, 1)]
    passes = [samples[y::down, x::across] for y, x, down, across in adam7] if interlaced else [samples]
    parts = [chunk(b"IHDR", struct.pack(">IIBBxxB", WIDTH, HEIGHT, bits, colour_type, interlaced))]
    if rng.integers(2):
        parts.append(chunk(b"gAMA", struct.pack(">I", rng.integers(20000, 200000))))
    if rng.integers(2):
        parts.append(chunk(b"sBIT", bytes([max(bits // 2, 1)] * (3 if colour_type == 3 else channels))))
    if colour_type == 3:
        parts.append(chunk(b"PLTE", rng.bytes(3 << bits)))
    if colour_type < 4 and rng.integers(3):
        clear = rng.bytes(1 << bits) if colour_type == 3 else samples[0, 0].astype(">u2").tobytes()
        parts.append(chunk(b"tRNS", clear))
    if rng.integers(2):
        parts.append(chunk(b"bKGD", b"\1" if colour_type == 3 else b"\0\1" * (channels - (colour_type > 3))))
    rows = b"".join(b"\0" + row for part in passes for row in packed(part, bits))
    return b"".join([b"\x89PNG\r\n\x1a\n", *parts, chunk(b"IDAT", zlib.compress(rows)), chunk(b"IEND", b"")])


def bmp(bits, rng, masks=(), header=40):
    upwards = header == 12 or rng.integers(2)
    rows = b"".join(row + bytes(-len(row) % 4) for row in packed(noise(rng, bits, 1), 1))
    if header == 12:
        info = struct.pack("<IHHHH", header, WIDTH, HEIGHT, 1, bits)
    else:
        height = HEIGHT if upwards else -HEIGHT
        info = struct.pack("<IiiHHII16x", header, WIDTH, height, 1, bits, 3 if masks else 0, len(rows))
    info = (info + struct.pack(f"<{len(masks)}I", *masks)).ljust(header, b"\0")
    if bits <= 8:
        colours = rng.integers(0, 256, (1 << bits, 3), np.uint8)
        info += np.pad(colours, [(0, 0), (0, int(header > 12))]).tobytes()
    return b"BM" + struct.pack("<I4xI", 14 + len(info) + len(rows), 14 + len(info)) + info + rows


def bmp_of_runs(bits, rng):
    """Each row has a run, and then single pixels."""
    rows = b""
    for singles in 2 * rng.integers(2, WIDTH // 2, HEIGHT):
        rows += bytes([WIDTH - singles, rng.integers(256), 0, singles]) + rng.bytes(singles * bits // 8)
        rows += bytes(len(rows) % 2 + 2)
    info = struct.pack("<IiiHHII16x", 40, WIDTH, HEIGHT, 1, bits, 8 // bits, len(rows) + 2) + rng.bytes(
        4 << bits
    )
    return b"BM" + struct.pack("<I4xI", 16 + len(info) + len(rows), 14 + len(info)) + info + rows + b"\0\1"


def gif_on_a_larger_screen(rng, **options):
    """Pillow interlaces one of 16 pixels a side or more."""
    picture(rng, "P").resize((WIDTH, WIDTH)).save(file := io.BytesIO(), "GIF", **options)
    size = struct.pack("<HH", WIDTH, WIDTH)
    moved = file.getvalue().replace(b",\0\0\0\0" + size, b",\2\0\1\0" + size)
    return moved.replace(size, struct.pack("<HH", WIDTH + 3, WIDTH + 2), 1)


def tiff(photometric, channels, bits, rng, extra=None, planar=False, tiled=False, tags=None):
    order = str(rng.choice(["<", ">"]))
    samples = noise(rng, channels, 2**bits - 1)
    if extra == 1:  # premultiplied
        samples[..., -1] |= 1 << bits - 1
        samples[..., :-1] = samples[..., :-1] * samples[..., -1:] >> bits
    planes = np.split(samples, channels, 2) if planar else [samples]
    if tiled:
        planes = [np.pad(plane, [(0, 16 - HEIGHT), (0, 32 - WIDTH), (0, 0)]) for plane in planes]
        blocks = [plane[:, x : x + 16] for plane in planes for x in (0, 16)]
    else:
        blocks = [plane[y : y + 4] for plane in planes for y in range(0, HEIGHT, 4)]
    blocks = [zlib.compress(b"".join(packed(block, bits, order))) for block in blocks]
    sizes = [len(block) for block in blocks]
    starts = 8 + np.cumsum([0, *sizes[:-1]])
    fields = {256: [WIDTH], 257: [HEIGHT], 258: [bits] * channels, 259: [8], 262: [photometric]}
    fields |= {277: [channels], 284: [1 + planar]}
    fields |= (
        {322: [16], 323: [16], 324: starts, 325: sizes} if tiled else {273: starts, 278: [4], 279: sizes}
    )
    if photometric == 3:
        fields[320] = 257 * rng.integers(0, 256, 3 << bits)
    if extra is not None:
        fields[338] = [extra]
    fields |= tags or {}
    body, entries = b"".join(blocks) + bytes(sum(sizes) % 2), b""
    for tag, values in sorted(fields.items()):
        value = np.array(values, f"{order}u2").tobytes()
        if len(value) > 4:
            value, body = struct.pack(f"{order}I", 8 + len(body)), body + value
        entries += struct.pack(f"{order}HHI4s", tag, 3, len(values), value)
    head = (b"II" if order == "<" else b"MM") + struct.pack(f"{order}HI", 42, 8 + len(body))
    return head + body + struct.pack(f"{order}H", len(fields)) + entries + bytes(4)


def netpbm(kind, top, rng):
    def gap(
        choices=(" ", "\n", "\r\n", "\t", "  \n\n", "\r", "\n# 12 34\n", " #\r\n", " #a\n#b\n ", " #c\r"),
    ):
        return str(rng.choice(choices))

    samples = noise(rng, 3 if kind % 3 == 0 else 1, top)
    head = f"P{kind}{gap()}{WIDTH}{gap()}{HEIGHT}" + ("" if kind % 3 == 1 else f"{gap()}{top}")
    if kind <= 3:
        marks = [" ", "\n", "\r\n", " \t", *[""] * 4 * (kind == 1)]
        return (head + gap() + "".join(f"{value}{gap(marks)}" for value in samples.flat)).encode()
    bits = 1 if kind == 4 else 8 if top < 256 else 16
    return (head + gap([" ", "\n", "\t", "\r"])).encode() + b"".join(packed(samples, bits))


def jpeg_with_stray_bytes(rng):
    return by_pillow("JPEG", "RGB", rng).replace(b"\xff\xdb", b"\0\0\xff\xdb", 1) + b"more"


def saved_as(form, modes, what="", **options):
    return {
        f"{form.lower()} {mode} {what}".strip(): partial(by_pillow, form, mode, **options)
        for mode in modes.split()
    }


DEPTHS = {0: (1, 2, 4, 8, 16), 2: (8, 16), 3: (1, 2, 4, 8), 4: (8, 16), 6: (8, 16)}
TIFF_MODES = "1 L LA P PA RGB RGBA CMYK I;16 I;16B"
# Each takes a generator of random numbers, and gives a file's bytes. A name starts with the file's extension.
KINDS = {
    **{f"png type {kind} of {bits}": partial(png, kind, bits) for kind in DEPTHS for bits in DEPTHS[kind]},
    **saved_as("PNG", "RGB RGBA", "animated", frames=2),
    **saved_as("PNG", "RGB", "turned", turned=True),
    **saved_as("JPEG", "L RGB CMYK"),
    **saved_as("JPEG", "L RGB CMYK", "progressive", progressive=True),
    **saved_as("JPEG", "RGB", "4:4:4", subsampling=0),
    **saved_as("JPEG", "RGB", "4:2:2", subsampling=1),
    **saved_as("JPEG", "RGB", "without YCbCr", keep_rgb=True),
    **saved_as("JPEG", "RGB", "turned", turned=True),
    "jpeg with stray bytes": jpeg_with_stray_bytes,
    "jpeg with two pictures": partial(by_pillow, "MPO", "RGB", frames=2),
    **saved_as("BMP", "1 L P RGB RGBA"),
    **{f"bmp of {bits}": partial(bmp, bits) for bits in (1, 4, 8, 16, 24, 32)},
    **{f"bmp of {bits} from OS/2": partial(bmp, bits, header=12) for bits in (8, 24)},
    "bmp of 5, 6 and 5": partial(bmp, 16, masks=(0xF800, 0x7E0, 0x1F)),
    "bmp with alpha": partial(bmp, 32, masks=(0xFF0000, 0xFF00, 0xFF, 0xFF000000), header=124),
    "bmp with red first": partial(bmp, 32, masks=(0xFF, 0xFF00, 0xFF0000, 0xFF000000), header=108),
    **{f"bmp of runs of {bits}": partial(bmp_of_runs, bits) for bits in (4, 8)},
    "gif on a larger screen": gif_on_a_larger_screen,
    "gif on a transparent screen": partial(gif_on_a_larger_screen, transparency=1),
    **saved_as("GIF", "1 L P"),
    **saved_as("GIF", "L P", "transparent", transparency=1),
    **saved_as("GIF", "P", "animated", frames=3, transparency=1),
    **saved_as("TIFF", TIFF_MODES),
    **saved_as("TIFF", TIFF_MODES, "LZW", compression="tiff_lzw"),
    **saved_as("TIFF", "RGB RGBA", "deflate", compression="tiff_adobe_deflate"),
    **saved_as("TIFF", "L RGB YCbCr CMYK", "JPEG", compression="jpeg"),
    **saved_as("TIFF", "1", "fax", compression="group4"),
    **saved_as("TIFF", "RGB", "pages", frames=2),
    **saved_as("TIFF", "RGB", "big", big_tiff=True),
    **{f"tiff grey of {bits}": partial(tiff, 1, 1, bits) for bits in (1, 2, 4, 8, 16)},
    **{f"tiff white at zero of {bits}": partial(tiff, 0, 1, bits) for bits in (1, 4, 8)},
    **{f"tiff palette of {bits}": partial(tiff, 3, 1, bits) for bits in (1, 4, 8)},
    **{f"tiff with extra {extra}": partial(tiff, 2, 4, 8, extra=extra) for extra in (None, 0, 1, 2)},
    "tiff RGB of 16": partial(tiff, 2, 3, 16),
    "tiff RGBA of 16": partial(tiff, 2, 4, 16, extra=2),
    "tiff CMYK of 16": partial(tiff, 5, 4, 16),
    "tiff planar": partial(tiff, 2, 3, 8, planar=True),
    "tiff planar of 16": partial(tiff, 2, 3, 16, planar=True),
    "tiff planar RGBA": partial(tiff, 2, 4, 8, extra=2, planar=True),
    "tiff planar CMYK": partial(tiff, 5, 4, 8, planar=True),
    "tiff tiled": partial(tiff, 2, 3, 8, tiled=True),
    "tiff tiled RGBA": partial(tiff, 2, 4, 8, extra=2, tiled=True),
    "tiff tiled grey of 16": partial(tiff, 1, 1, 16, tiled=True),
    "tiff tiled LA": partial(tiff, 1, 2, 8, extra=2, tiled=True),
    **{f"tiff turned {turn}": partial(tiff, 2, 3, 8, tags={ORIENTATION: [turn]}) for turn in range(2, 9)},
    **saved_as("TIFF", "YCbCr", "turned", compression="tiff_lzw", turned=True),
    **saved_as("TIFF", "RGB I;16", "with a predictor", compression="tiff_lzw", tiffinfo={317: 2}),
    **saved_as("WEBP", "RGB RGBA"),
    **saved_as("WEBP", "RGB RGBA", "lossless", lossless=True, exact=True),
    **saved_as("WEBP", "RGB", "turned", turned=True),
    **saved_as("WEBP", "RGB", "animated", frames=2),
    **{f"pbm P{kind}": partial(netpbm, kind, 1) for kind in (1, 4)},
    **{
        f"pnm P{kind} up to {top}": partial(netpbm, kind, top)
        for kind in (2, 3, 5, 6)
        for top in (1, 15, 100, 255, 256, 1000, 65535)
    },
}


def shown(file):
    """The levels that Pillow shows, but for grey of 16 bits, which it would clip."""
    opened = Image.open(io.BytesIO(file))
    if opened.mode.startswith("I"):
        return np.repeat(np.asarray(opened)[..., None] >> 8, 3, 2)
    opened.info.pop("transparency", None)
    return np.asarray(opened.convert("RGB"))
