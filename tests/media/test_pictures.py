"""Pictures come back as they went in. Other programs make the inputs and read the results."""

import io
import os
import resource
import signal
import struct
import subprocess
import sys
import zipfile
from contextlib import suppress
from fractions import Fraction
from pathlib import Path

import cv2
import imagecodecs
import numpy as np
import OpenImageIO as oiio
import pytest
import tifffile
from cli.commands import outframe
from hypothesis import given, settings
from hypothesis import strategies as st
from media.awkward import needs_ffmpeg, probe, raw
from media.make_inputs import ffmpeg
from PIL import Image, ImageCms, ImageOps, PngImagePlugin
from PIL.TiffImagePlugin import IFDRational

from outframe import InputError, OutputError
from outframe.common.arrays import white_level
from outframe.datasets.footage import Footage
from outframe.media import Box, Patch, open_clip, open_masks, open_writer
from outframe.media.pictures import png
from outframe.media.pictures.header import overlap
from outframe.media.pictures.tiff import Tag, Tiff
from outframe.media.stills import write_pixels
from outframe.media.writer import Target

pytestmark = needs_ffmpeg
WIDTH, HEIGHT = 45, 36
HOLE = np.s_[6:9, 5:9]
MARGINS = 3, 2, 5, 4
PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
each_canvas = pytest.mark.parametrize("margins", [(0, 0, 0, 0), MARGINS], ids=["same", "wider"])
needs_jpeg_2000 = pytest.mark.skipif(
    "jpeg2000" not in oiio.get_string_attribute("format_list"), reason="not in this OpenImageIO"
)


@pytest.fixture(autouse=True)
def _in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def noise(*channels, dtype=np.uint8, bits=None, seed=0):
    rng, shape = np.random.default_rng(seed), (HEIGHT, WIDTH, *channels)
    if np.dtype(dtype).kind == "f":
        return (4 * rng.random(shape)).astype(dtype)
    limits = np.iinfo(dtype)
    return rng.integers(limits.min, 2**bits - 1 if bits else limits.max, shape, dtype, True)


def rewrite(source, output="out", **options):
    """Paint the hole white, where it lies in the source."""
    clip, (left, top, _, _) = open_clip(source), options.get("margins", (0, 0, 0, 0))
    white = np.ones((3, 4, 3), clip.layout.image_type)
    white[:] = white_level(white)
    with open_writer(output, clip, **options) as write:
        for frame in clip.frames():
            write(frame, [Patch(white, None, 5 + left, 6 + top)])


def assert_only_the_hole_changed(result, source, white, margins=(0, 0, 0, 0)):
    (left, top, right, bottom), (height, width) = margins, source.shape[:2]
    assert result.shape == (height + top + bottom, width + left + right, *source.shape[2:])
    assert result.dtype == source.dtype
    result, source = (np.atleast_3d(it) for it in (result[top:, left:][:height, :width], source))
    seen = np.ones((height, width), bool)
    seen[HOLE] = False
    np.testing.assert_array_equal(result[seen], source[seen])
    assert (result[HOLE][..., : 3 if source.shape[2] > 2 else 1] == white).all()


def first_rgb(path):
    return next(open_clip(path).frames()).rgb()


# TIFF

GREY = {"photometric": "minisblack", "planarconfig": "contig"}
TIFFS = {
    "planar": (noise(3, dtype=np.uint16), 65535, {"planarconfig": "separate"}),
    "tiled": (noise(3), 255, {"tile": (16, 16), "compression": "lzw"}),
    "straight": (noise(4), 255, {"extrasamples": ["unassalpha"], "compression": "packbits"}),
    "premultiplied": (noise(4), 255, {"extrasamples": ["assocalpha"], "compression": "zlib"}),
    "untagged alpha": (noise(4), 255, {"extrasamples": ["unspecified"]}),
    "fifth channel": (noise(5), 255, {"extrasamples": ["unassalpha", "unspecified"]}),
    "grey and alpha": (noise(2), 255, {**GREY, "extrasamples": ["unassalpha"]}),
    "grey bands": (noise(3), None, {**GREY, "extrasamples": ["unspecified"] * 2}),
    "white at zero": (noise(), 0, {"photometric": "miniswhite"}),
    "white at zero, 16": (noise(dtype=np.uint16), 0, {"photometric": "miniswhite"}),
    "1 bit": (noise() > 127, True, {"photometric": "minisblack"}),
    "1 bit, white at zero": (noise() > 127, False, {"photometric": "miniswhite"}),
    "4 bits": (noise(bits=4), 15, {"bitspersample": 4}),
    "10 bits": (noise(3, dtype=np.uint16, bits=10), 1023, {"bitspersample": 10}),
    "12 bits": (noise(dtype=np.uint16, bits=12), 4095, {"bitspersample": 12}),
    "14 bits": (noise(dtype=np.uint16, bits=14), 16383, {"bitspersample": 14}),
    "big-endian": (noise(3, dtype=np.uint16), 65535, {"byteorder": ">", "bigtiff": True}),
    "uint32": (noise(3, dtype=np.uint32), 2**32 - 1, {}),
    "int16": (noise(dtype=np.int16), 1, {}),
    "int32": (noise(dtype=np.int32), 1, {}),
    "half": (noise(3, dtype=np.float16), 1, {}),
    "float": (noise(4, dtype=np.float32), 1, {"extrasamples": ["unassalpha"]}),
    "double": (noise(3, dtype=np.float64), 1, {}),
}


@each_canvas
@pytest.mark.parametrize("name", TIFFS)
def test_a_tiff_keeps_its_layout(name, margins):
    pixels, white, options = TIFFS[name]
    if "bitspersample" in options and np.lib.NumpyVersion(imagecodecs.__version__) < "2026.3.6":
        pytest.skip("this imagecodecs cannot pack bits")
    planar = options.get("planarconfig") == "separate"
    options = {"photometric": "rgb" if pixels.ndim == 3 else "minisblack", **options}
    tifffile.imwrite("a.tif", np.moveaxis(pixels, 2, 0) if planar else pixels, **options)
    rewrite("a.tif", margins=margins)
    with tifffile.TiffFile("a.tif") as source, tifffile.TiffFile("out/a.tif") as result:
        fields = "photometric planarconfig extrasamples bitspersample compression tilewidth"
        for field in fields.split():
            assert getattr(result.pages[0], field) == getattr(source.pages[0], field), field
        after = np.moveaxis(result.asarray(), 0, 2) if planar else result.asarray()
    if name == "grey bands":
        left, top, _, _ = margins
        np.testing.assert_array_equal(after[top:, left:][:HEIGHT, :WIDTH, 1:], pixels[..., 1:])
        after, pixels, white = after[..., 0], pixels[..., 0], 255
    assert_only_the_hole_changed(after, pixels, white, margins)


def test_a_palette_tiff_and_a_lossy_one_keep_their_colours():
    colours = np.random.default_rng(0).integers(0, 256, (3, 256), np.uint16) * 257
    tifffile.imwrite("a.tif", noise(bits=4), colormap=colours)
    tifffile.imwrite("b.tif", noise(3), compression="jpeg")
    for name, before in (("a.tif", (colours.T >> 8)[noise(bits=4)]), ("b.tif", first_rgb("b.tif"))):
        rewrite(name, name[0])
        after = tifffile.imread(f"{name[0]}/{name}")
        assert_only_the_hole_changed(after, before.astype(np.uint8), 255)
    assert open_clip("b.tif").lossy


@pytest.mark.parametrize(
    "form", [{}, {"byteorder": ">"}, {"bigtiff": True, "byteorder": ">"}], ids=str
)
def test_a_tiff_keeps_its_tags_but_not_photoshops_layers(form):
    kept = [(318, 5, 2, (3, 10, 1, 3)), (315, 2, 0, "Me"), (700, 1, 4, b"<x/>")]
    scale, layers = (33550, 12, 3, (0.5, 0.25, 0)), (37724, 7, 9, b"UNTOUCHED")
    tifffile.imwrite("a.tif", noise(3), extratags=[*kept, scale, layers], **form)
    rewrite("a.tif")
    rewrite("a.tif", "wider", margins=MARGINS)
    before, after, wider = (tags_of(f"{folder}/a.tif") for folder in (".", "out", "wider"))
    for code in (318, 315, 700, 305):
        assert before[code] == after[code] == wider[code]
    assert (after[33550], wider.get(33550), after.get(306)) == (scale[3], None, None)
    assert b"UNTOUCHED" not in Path("out/a.tif").read_bytes()


def tags_of(path):
    with tifffile.TiffFile(path) as file:
        return {tag.code: tag.value for tag in file.pages[0].tags}


@settings(derandomize=True)
@given(
    st.sampled_from([b"II*\0" + bytes(4), b"MM\0*" + bytes(4), b"MM\0+\0\x08" + bytes(10)]),
    st.dictionaries(st.integers(0, 65535), st.lists(st.integers(0, 65535), max_size=9)),
    st.binary(),
)
def test_tags_are_read_as_written_and_junk_is_refused(head, values, junk):
    tags = {code: Tag(3, len(it), np.array(it, "<u2").tobytes()) for code, it in values.items()}
    tiff = Tiff(io.BytesIO(head))
    tiff.begin_with(tiff.append(tags))
    assert [tiff.tags(page) for page in tiff.pages()] == [tags]
    tiff = Tiff(io.BytesIO(head[:4] + junk))
    with suppress(ValueError):
        assert all(len(tiff.tags(page)) <= len(junk) for page in tiff.pages())


@pytest.mark.parametrize("name", ["a.tif", "a.jpg"])
def test_cmyk_is_refused(name):
    Image.fromarray(noise(3)).convert("CMYK").save(name)
    with pytest.raises(InputError, match=f"{name} holds CMYK"):
        open_clip(name)


# PNG, JPEG and their tags


@pytest.mark.parametrize("mode", ["1", "L", "LA", "I;16", "P", "RGB", "RGBA"])
def test_a_png_keeps_its_values(mode):
    image = Image.fromarray(noise(dtype=np.uint16) if mode == "I;16" else noise(4)).convert(mode)
    image.save("a.png")
    rewrite("a.png")
    with Image.open("out/a.png") as result:
        before = np.array(image.convert({"1": "L", "P": "RGBA"}.get(mode, mode)))
        assert_only_the_hole_changed(np.array(result), before, np.iinfo(before.dtype).max)
        assert not result.info  # nothing is made up, such as a colour space


def test_a_png_keeps_its_chunks():
    chunks = PngImagePlugin.PngInfo()
    chunks.add_text("workflow", "é" * 50, zip=True)
    chunks.add_itxt("Title", "日本")
    chunks.add(b"gAMA", struct.pack(">I", 55556))
    chunks.add(b"cHRM", struct.pack(">8I", 31400, 35100, 68000, 32000, 26500, 69000, 15000, 6000))
    Image.fromarray(noise(3)).save("a.png", pnginfo=chunks, icc_profile=PROFILE, dpi=(72, 144))
    rewrite("a.png")
    with Image.open("a.png") as source, Image.open("out/a.png") as result:
        assert result.info == source.info


def test_frames_that_an_optimiser_reduced_gain_colour_and_alpha():
    Path("in").mkdir()
    Image.fromarray(noise()).save("in/0.png")
    Image.fromarray(noise(4)).save("in/1.png")
    rewrite("in")
    before = np.array(Image.fromarray(noise()).convert("RGBA"))
    assert_only_the_hole_changed(imagecodecs.imread("out/0.png"), before, 255)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("suffix", ["png", "jpg", "tif"])
def test_orientation_is_honoured_and_exif_is_kept(suffix, orientation):
    exif = Image.Exif()
    exif[0x0112], exif[0x010F] = orientation, "Maker"
    taken = {0x9003: "2020:01:02 03:04:05", 0x829A: IFDRational(1, 50)}
    place = {1: "N", 2: (IFDRational(52), IFDRational(30), IFDRational(25, 2))}
    exif[0x8769], exif[0x8825] = taken, place
    pixels = noise(3 if suffix == "jpg" else 4)
    Image.fromarray(pixels).save(f"a.{suffix}", exif=exif.tobytes(), icc_profile=PROFILE)
    rewrite(f"a.{suffix}", margins=MARGINS)
    source, result = (
        Image.open(io.BytesIO(file.read_bytes()))
        for file in (Path(f"a.{suffix}"), *Path("out").iterdir())
    )
    assert result.info["icc_profile"] == PROFILE
    assert result.getexif()[0x010F] == "Maker"
    for code, tags in ((0x8769, taken), (0x8825, place)):
        assert {tag: result.getexif().get_ifd(code)[tag] for tag in tags} == tags
    assert result.getexif().get(0x0112) == (None if suffix == "jpg" else orientation)
    before, after = (np.array(ImageOps.exif_transpose(image)) for image in (source, result))
    assert_only_the_hole_changed(after, before, 255, MARGINS)


@pytest.mark.parametrize("suffix", ["png", "jpg", "tif"])
def test_thumbnails_are_not_copied(suffix):
    thumbnail = imagecodecs.jpeg_encode(noise(3)[:8, :8].copy())
    entry = struct.Struct("<HHII").pack
    exif = b"Exif\0\0II*\0\x08\0\0\0\1\0" + entry(0x0112, 3, 1, 1) + b"\x1a\0\0\0\2\0"
    exif += entry(0x0201, 4, 1, 56) + entry(0x0202, 4, 1, len(thumbnail)) + bytes(4) + thumbnail
    xmp = (
        '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF><rdf:Description><xmp:Thumbnails><rdf:Alt>'
        "<rdf:li><xmpGImg:image>/9j/UNTOUCHED</xmpGImg:image></rdf:li></rdf:Alt></xmp:Thumbnails>"
        "</rdf:Description></rdf:RDF></x:xmpmeta>"
    )
    if suffix == "tif":
        with tifffile.TiffWriter("a.tif") as file:
            file.write(noise(3), extratags=[(700, 1, len(xmp), xmp.encode())])
            file.write(noise(3)[::4, ::4], subfiletype=1)
    else:
        chunks = PngImagePlugin.PngInfo()
        chunks.add_itxt("XML:com.adobe.xmp", xmp)
        chunks.add_text("Raw profile type exif", exif.hex())
        Image.fromarray(noise(3)).save(f"a.{suffix}", exif=exif, xmp=xmp.encode(), pnginfo=chunks)
    assert b"UNTOUCHED" in Path(f"a.{suffix}").read_bytes()
    rewrite(f"a.{suffix}")
    (result,) = Path("out").iterdir()
    for trace in (b"UNTOUCHED", thumbnail[-40:], thumbnail.hex()[-40:].encode()):
        assert trace not in result.read_bytes()
    with Image.open(result) as image:
        assert image.n_frames == 1


@settings(derandomize=True)
@given(st.lists(st.tuples(st.sampled_from([b"tEXt", b"IDAT"]), st.binary())), st.integers(0, 400))
def test_chunks_are_found_as_far_as_they_are_whole(contents, cut):
    whole = [struct.pack(">I", len(data)) + kind + data + bytes(4) for kind, data in contents]
    file = io.BytesIO(b"\x89PNG\r\n\x1a\n" + b"".join(whole)[:cut])
    count = int((np.cumsum([len(chunk) for chunk in whole]) <= cut).sum())
    assert [chunk.read(file) for chunk in png.chunks(file)] == whole[:count]


def test_sixteen_bit_pgm_keeps_its_values():
    depth = noise(dtype=np.uint16)
    Path("a.pgm").write_bytes(b"P5\n# 1 2\n45 36\n65535\n" + depth.astype(">u2").tobytes())
    rewrite("a.pgm")
    assert_only_the_hole_changed(imagecodecs.imread("out/a.png"), depth, 65535)


def test_the_unused_byte_of_a_bmp_is_not_transparency():
    pixels = np.dstack([noise(3), np.zeros((HEIGHT, WIDTH), np.uint8)])
    head = struct.pack("<2sI4xIIii2H24x", b"BM", 54 + pixels.size, 54, 40, WIDTH, HEIGHT, 1, 32)
    Path("a.bmp").write_bytes(head + pixels[::-1].tobytes())
    rewrite("a.bmp")
    assert_only_the_hole_changed(cv2.imread("out/a.png", cv2.IMREAD_UNCHANGED), noise(3), 255)


# EXR


def write_exr(path, channels, data=(0, 0), display=None, attributes=()):
    """Uncompressed scan lines, written without the library."""
    (height, width), names = next(iter(channels.values())).shape, sorted(channels)
    window = (*data, data[0] + width - 1, data[1] + height - 1)
    kinds = {"uint32": 0, "float16": 1, "float32": 2}
    listed = (
        it.encode() + struct.pack("<x4i", kinds[channels[it].dtype.name], 0, 1, 1) for it in names
    )
    fields = {
        "channels\0chlist": b"".join(listed) + b"\0",
        "compression\0compression": b"\0",
        "dataWindow\0box2i": struct.pack("<4i", *window),
        "displayWindow\0box2i": struct.pack("<4i", *(display or window)),
        "lineOrder\0lineOrder": b"\0",
        "pixelAspectRatio\0float": struct.pack("<f", 1),
        "screenWindowCenter\0v2f": bytes(8),
        "screenWindowWidth\0float": struct.pack("<f", 1),
        **dict(attributes),
    }
    head = struct.pack("<ii", 20000630, 2) + b"".join(map(field, fields.items())) + b"\0"
    lines = [b"".join(channels[name][y].tobytes() for name in names) for y in range(height)]
    rows = [struct.pack("<ii", y, len(line)) + line for y, line in enumerate(lines, data[1])]
    offsets = len(head) + 8 * height + len(rows[0]) * np.arange(height, dtype="<u8")
    Path(path).parent.mkdir(exist_ok=True)
    Path(path).write_bytes(head + offsets.tobytes() + b"".join(rows))


def field(item):
    return item[0].encode() + struct.pack("<xi", len(item[1])) + item[1]


def read_exr(path, part=0):
    """The part's header, and each channel in its own type."""
    file = oiio.ImageInput.open(str(path))
    spec = file.spec(part, 0)
    return spec, {
        name: file.read_image(part, 0, n, n + 1, spec.channelformat(n))[..., 0]
        for n, name in enumerate(spec.channelnames)
    }


def planes(names, dtype=np.float32):
    return {name: noise(dtype=dtype, seed=seed) for seed, name in enumerate(names)}


@pytest.mark.parametrize("options", [{}, {"margins": MARGINS}, {"layer": True}], ids=str)
def test_exr_keeps_channels_and_each_frames_attributes(options, caplog):
    colour = [f"Scene.Combined.{letter}" for letter in "RGB"]
    channels = planes([*colour, "AO.R", "AO.G", "AO.B"], np.float16)
    channels |= {"Z": noise(dtype=np.float32), "id": noise(dtype=np.uint32, bits=20)}

    def attributes(number):
        return {
            "pixelAspectRatio\0float": struct.pack("<f", 2),
            "timeCode\0timecode": struct.pack("<2I", 0x01000000 + number, 0),
            "worldToCamera\0m44f": np.full(16, number, "<f4").tobytes(),
            "chromaticities\0chromaticities": np.linspace(0.1, 0.8, 8, dtype="<f4").tobytes(),
            "framesPerSecond\0rational": struct.pack("<2i", 24000, 1001),
            "previewLut\0string": b"show.cube",
        }

    preview = {"preview\0preview": struct.pack("<2I", 2, 1) + b"untouchd"}
    for number in (1, 2):
        write_exr(f"in/s.{number}.exr", channels, attributes=attributes(number) | preview)
    assert open_clip("in").pixel_aspect == 2
    rewrite("in", **options)

    assert "(Z, id, AO.R, AO.G, AO.B) of in unfilled" in caplog.text
    for number in (1, 2):
        written = Path(f"out/s.{number}.exr").read_bytes()
        assert all(field(item) in written for item in attributes(number).items())
        assert b"untouchd" not in written
    _, after = read_exr("out/s.2.exr")
    left, top, right, bottom = margins = options.get("margins", (0, 0, 0, 0))
    if "layer" in options:
        matte = np.zeros((HEIGHT, WIDTH), np.float16)
        matte[HOLE] = 1
        channels |= dict.fromkeys([*colour, "Scene.Combined.A"], matte)
    assert after.keys() == channels.keys()
    for name, before in channels.items():
        if name.startswith("Scene"):
            assert_only_the_hole_changed(after[name], before, 1, margins)
        else:
            padded = np.pad(before, ((top, bottom), (left, right)))
            np.testing.assert_array_equal(after[name], padded, strict=True)


@pytest.mark.parametrize("date", [None, "2020:01:02 03:04:05"])
def test_an_exr_has_only_the_date_of_its_source(date):
    attributes = {"capDate\0string": date.encode()} if date else {}
    write_exr("in/0.exr", planes("RGB"), attributes=attributes)
    rewrite("in")
    assert read_exr("out/0.exr")[0].get("DateTime") == date


@each_canvas
@pytest.mark.parametrize("corner", [(-4, -1), (10, 20), (20, 35), (100, -90)])
def test_exr_keeps_its_windows(corner, margins, caplog):
    """The display window is 30x20 at (2, 3). The data covers it, or a part of it, or none."""
    channels, (left, top, right, bottom) = planes("RGB"), margins
    write_exr("in/0.exr", planes("RGB"), (0, 0), (2, 3, 31, 22))
    write_exr("in/1.exr", channels, corner, (2, 3, 31, 22))

    def on_a_wall(plane, x, y):
        return np.pad(plane, ((100 + y, 300), (100 + x, 300)))[:300, :300]

    shown = list(open_clip("in").frames())[1].rgb()[..., 0]
    np.testing.assert_array_equal(shown, on_a_wall(channels["R"], *corner)[103:123, 102:132])
    rewrite("in", margins=margins)
    assert "outside the display window" in caplog.text
    spec, after = read_exr("out/1.exr")
    size = 30 + left + right, 20 + top + bottom
    assert (spec.full_x, spec.full_y, spec.full_width, spec.full_height) == (2, 3, *size)
    expected = on_a_wall(channels["R"], corner[0] + left, corner[1] + top)
    expected[103 + top :, 102 + left :][HOLE] = 1
    np.testing.assert_array_equal(on_a_wall(after["R"], spec.x, spec.y), expected)
    if corner == (-4, -1) and not left:
        assert (spec.x, spec.y, spec.width, spec.height) == (*corner, WIDTH, HEIGHT)


@pytest.mark.parametrize(("corner", "window"), [((1, 2), (1, 2, 20, 12)), ((9, 9), (5, 6, 24, 15))])
def test_a_small_data_window_grows_only_as_far_as_the_fill(corner, window):
    small = {name: plane[:12, :20] for name, plane in planes("RGBA").items()}
    write_exr("a.exr", small, corner, (0, 0, 39, 29))
    rewrite("a.exr")
    spec, after = read_exr("out/a.exr")
    assert (spec.x, spec.y, spec.width, spec.height) == window
    np.testing.assert_array_equal(after["G"][-4:, -20:], small["G"][-4:])


def test_overscan_beats_a_fill_but_black_padding_does_not():
    channels = {name: np.pad(plane, 1) for name, plane in planes("RGB").items()}
    write_exr("a.exr", channels, (-3, -3), (0, 0, WIDTH - 5, HEIGHT - 5))
    clip = open_clip("a.exr")
    hole = np.pad(np.zeros(clip.size[::-1], bool), 4, constant_values=True)
    with open_writer("out", clip, margins=(4, 4, 4, 4)) as write:
        write(next(clip.frames()), [Patch(np.full((*hole.shape, 3), 9, np.float32), hole)])
    expected = np.pad(planes("RGB")["R"], 2, constant_values=9)
    np.testing.assert_array_equal(read_exr("out/a.exr")[1]["R"], expected)
    target = Target.of(Path("out"), clip, (4, 4, 4, 4), lossless=False, layer=False)
    np.testing.assert_array_equal(target.overscan(0), hole & (expected != 9))


@each_canvas
@pytest.mark.parametrize(("compression", "kept"), [("piz", "piz"), ("dwaa", "zip"), ("b44", "zip")])
def test_multipart_exr(compression, kept, margins, caplog):
    parts = {
        "diffuse": noise(3, dtype="f2"),
        "rgba": noise(4, dtype="f2"),
        "id": noise(1, dtype="u4"),
    }
    specs = []
    for name, pixels in parts.items():
        spec = oiio.ImageSpec(WIDTH, HEIGHT, pixels.shape[2], "uint" if name == "id" else "half")
        spec.attribute("name", name)
        spec.attribute("compression", compression)
        spec.tile_width = spec.tile_height = 16
        specs.append(spec)
    file = oiio.ImageOutput.create("a.exr")
    file.open("a.exr", tuple(specs))
    for number, pixels in enumerate(parts.values()):
        assert number == 0 or file.open("a.exr", specs[number], "AppendSubimage")
        assert file.write_image(pixels)
    file.close()
    rewrite("a.exr", margins=margins)
    assert "diffuse.R, diffuse.G, diffuse.B, id.Y" in caplog.text
    for number, name in enumerate(parts):
        (_, before), (spec, after) = read_exr("a.exr", number), read_exr("out/a.exr", number)
        assert (spec["name"], spec["compression"], spec.tile_width) == (name, kept, 16)
        before, after = (np.dstack(list(it.values())) for it in (before, after))
        if name == "rgba":
            assert_only_the_hole_changed(after, before, 1, margins)
        else:
            assert (spec.x, spec.y) == margins[:2]
            np.testing.assert_array_equal(after, before, strict=True)


def test_exr_that_cannot_be_kept_or_understood_is_refused():
    write_exr("a.exr", planes("RGB") | {"id": noise(dtype=np.uint32)})
    with pytest.raises(InputError, match="channel id"):
        rewrite("a.exr")
    write_exr("b.exr", planes(["car.Y", "person.Y"]))
    with pytest.raises(InputError, match=r"car\.Y, person\.Y"):
        open_clip("b.exr")
    write_exr("c.exr", planes("RGB"), (10**6, 0), (0, 0, 9, 9))
    with pytest.raises(InputError, match="past the limit"):
        open_clip("c.exr")


@pytest.mark.parametrize("channels", ["A", "person.Y", "matte", "A Z", "Mask.V Depth.Z", "tif"])
def test_compositors_mattes(channels):
    matte = np.zeros((HEIGHT, WIDTH), np.float32)
    matte[HOLE] = 1
    Image.fromarray(noise(3)).save("a.png")
    name, *others = channels.split()
    if name == "tif":
        tifffile.imwrite(path := "m.tif", matte)
    else:
        write_exr(path := "m.exr", {name: matte, **planes(others)})
    np.testing.assert_array_equal(next(iter(open_masks(open_clip("a.png"), path))), matte > 0)


corners, sides = st.integers(0, 12), st.integers(1, 8)
windows = st.builds(lambda x, y, w, h: Box(x, y, x + w, y + h), corners, corners, sides, sides)


@settings(derandomize=True)
@given(windows, windows)
def test_an_overlap_is_the_pixels_that_two_windows_share(one, other):
    wall = np.arange(400).reshape(20, 20)
    shared = np.intersect1d(wall[one.slices()], wall[other.slices()])
    for window, part in zip((one, other), overlap(one, other), strict=True):
        np.testing.assert_array_equal(wall[window.slices()][part].ravel(), shared)


# The other formats of film work


def decoded(path, pixel_format):
    """By FFmpeg, as planes of G, B, R and A, stacked last."""
    stream = probe(path)["streams"][0]
    data = raw(path, "-pix_fmt", pixel_format, "-f", "rawvideo")
    dtype = "u2" if "le" in pixel_format else "u1"
    return np.moveaxis(
        np.frombuffer(data, dtype).reshape(-1, stream["height"], stream["width"]), 0, 2
    )


def film_frames(suffix, stored, planar):
    Path("in").mkdir()
    bits = int("".join(filter(str.isdigit, planar)) or 8)
    count = 1 if "gray" in planar else 4 if "gbrap" in planar else 3
    pixels = noise(count, dtype="u1" if bits == 8 else "u2", bits=bits)
    options = f"-f rawvideo -pix_fmt {planar} -s {WIDTH}x{HEIGHT} -i - -pix_fmt {stored}"
    data = np.moveaxis(pixels, 2, 0).tobytes() * 2
    ffmpeg(*options.split(), "-start_number", "1001", f"in/s.%04d.{suffix}", stdin=data)
    return 2**bits - 1


@each_canvas
@pytest.mark.parametrize(
    ("suffix", "stored", "planar"),
    [
        ("dpx", "gbrp10le", "gbrp10le"),
        ("dpx", "gbrp12le", "gbrp12le"),
        ("dpx", "gbrp10be", "gbrp10le"),
        ("dpx", "rgba64be", "gbrap16le"),
        ("dpx", "rgb48le", "gbrp16le"),
        ("dpx", "rgb24", "gbrp"),
        ("dpx", "gray16le", "gray16le"),
        ("tga", "bgra", "gbrap"),
        ("tga", "gray", "gray"),
        ("sgi", "rgba", "gbrap"),
        ("sgi", "rgb48be", "gbrp16le"),
    ],
)
def test_film_formats_keep_names_and_samples(suffix, stored, planar, margins):
    white = film_frames(suffix, stored, planar)
    rewrite("in", margins=margins)
    assert sorted(it.name for it in Path("out").iterdir()) == [
        f"s.1001.{suffix}",
        f"s.1002.{suffix}",
    ]
    before, after = (f"{folder}/s.1002.{suffix}" for folder in ("in", "out"))
    assert probe(after)["streams"][0]["pix_fmt"][:6] == stored[:6]
    assert_only_the_hole_changed(decoded(after, planar), decoded(before, planar), white, margins)


@pytest.mark.parametrize(
    ("suffix", "stored", "planar", "layer"),
    [
        ("dpx", "gbrp10le", "gbrp10le", "gbrap10le"),
        ("dpx", "gbrp12le", "gbrp12le", "gbrap12le"),
        ("dpx", "gray", "gray", "gbrap"),
        ("tga", "bgr24", "gbrp", "gbrap"),
        ("sgi", "rgb24", "gbrp", "gbrap"),
        ("tif", "gray", "gray", "gbrap"),
        ("png", "rgb24", "gbrp", "gbrap"),
    ],
)
def test_a_layer_is_in_the_frames_own_format(suffix, stored, planar, layer):
    white = film_frames(suffix, stored, planar)
    rewrite("in", layer=True)
    after = decoded(f"out/s.1001.{suffix}", layer)
    expected = np.zeros_like(after)
    expected[HOLE] = white
    np.testing.assert_array_equal(after, expected)


def test_dpx_keeps_its_packing_and_pads_its_rows():
    film_frames("dpx", "gbrp12be", "gbrp12le")
    rewrite("in")
    before, after = (Path(f"{folder}/s.1001.dpx").read_bytes() for folder in ("in", "out"))
    assert after[803:806] == before[803:806] == b"\x0c\0\1"
    assert len(after) == int.from_bytes(after[16:20]) == int.from_bytes(after[4:8]) + 272 * HEIGHT
    assert after[-272 * 20 :] == before[-272 * 20 :]


@each_canvas
def test_dpx_rows_stay_unpadded_for_a_program_that_expects_that(margins):
    oiio.ImageBuf(noise(3)).write("a.dpx")
    rewrite("a.dpx", margins=margins)
    after = oiio.ImageBuf("out/a.dpx").get_pixels("uint8")
    assert_only_the_hole_changed(after, noise(3), 255, margins)


def test_dpx_keeps_its_header():
    film_frames("dpx", "gbrp10be", "gbrp10le")
    data = bytearray(Path("in/s.1001.dpx").read_bytes())
    data[1664:1664] = b"\xff" * 384  # the film and television headers, which FFmpeg leaves out
    data[4:8] = data[808:812] = struct.pack(">I", 2048)
    data[801:803] = 1, 1  # printing density
    data[260:264], data[1732:1736], data[1920:1924] = b"Film", b"0042", b"\x01\x02\x03\x04"
    data[1628:1636] = struct.pack(">2I", 2, 1)
    Path("a.dpx").write_bytes(data)
    assert open_clip("a.dpx").pixel_aspect == 2
    rewrite("a.dpx")
    written = Path("out/a.dpx").read_bytes()
    for fields in np.s_[:4, 36:660, 768:804, 1408:2048]:
        assert written[fields] == data[fields]
    rewrite("in", "short")
    assert Path("short/s.1001.dpx").read_bytes()[1920:1924] == b"\xff" * 4  # no time code


def test_cineon_becomes_dpx(caplog):
    pixels = noise(3, dtype=np.uint16, bits=10)
    words = (pixels.astype(np.uint32) << [22, 12, 2]).sum(2).astype(">u4").tobytes()
    head = bytearray(2048)
    struct.pack_into(">6I4s", head, 0, 0x802A5FD7, 2048, 1024, 1024, 0, 2048 + len(words), b"V4.5")
    head[193], head[681] = 3, 5  # channels; packed from the left of 32 bits
    for channel in range(3):
        struct.pack_into(">3Bx2I", head, 196 + 28 * channel, 0, channel + 1, 10, WIDTH, HEIGHT)
    Path("s.1.cin").write_bytes(head + words)
    rewrite("s.1.cin")
    assert "as DPX" in caplog.text
    assert_only_the_hole_changed(decoded("out/s.1.dpx", "gbrp10le"), pixels[..., [1, 2, 0]], 1023)


@pytest.mark.parametrize("name", ["a.hdr", "a.pfm"])
def test_radiance_and_pfm_keep_their_samples_and_have_no_layer(name):
    cv2.imwrite(name, noise(3, dtype=np.float32))
    rewrite(name)
    before, after = (cv2.imread(it, cv2.IMREAD_UNCHANGED) for it in (name, f"out/{name}"))
    assert_only_the_hole_changed(after, before, 1)
    with pytest.raises(OutputError, match="transparency"):
        rewrite(name, "layer", layer=True)


@needs_jpeg_2000
@pytest.mark.parametrize(("channels", "bits"), [(3, 8), (4, 8), (3, 12), (1, 16)])
@pytest.mark.parametrize("suffix", ["jp2", "j2c"])
def test_jpeg_2000(suffix, channels, bits):
    pixels = noise(channels, dtype="u1" if bits == 8 else "u2", bits=bits).squeeze()
    form = {"codecformat": suffix.replace("c", "k"), "bitspersample": bits, "reversible": True}
    Path(f"a.{suffix}").write_bytes(imagecodecs.jpeg2k_encode(pixels, **form))
    rewrite(f"a.{suffix}")
    written = Path(f"out/a.{suffix}").read_bytes()
    assert written[:4] == Path(f"a.{suffix}").read_bytes()[:4]
    assert_only_the_hole_changed(imagecodecs.jpeg2k_decode(written), pixels, 2**bits - 1)


def test_a_video_says_what_it_leaves_out(caplog):
    tifffile.imwrite("a.tif", noise(5), photometric="rgb", extrasamples=["unassalpha", 0])
    rewrite("a.tif", "out.mkv", lossless=True)
    assert "does not keep the other channels (channel4)" in caplog.text


# Files of several pictures


def moving_shapes(alpha):
    """Encoders store these as rectangles, which are blended and disposed of."""
    frames = np.zeros((4, HEIGHT, WIDTH, 4), np.uint8)
    for number, frame in enumerate(frames):
        frame[10:20, 8 * number :][:, :15] = 200, 50, 9, 255
        frame[25:30, 5 * number :][:, :9] = 90, 200, 40, 100
    return frames[..., : 3 + alpha]


def save_animation(path, frames):
    first, *rest = map(Image.fromarray, frames)
    timing = {} if path.endswith("tif") else {"duration": [40, 80, 40, 40], "lossless": True}
    first.save(path, save_all=True, append_images=rest, icc_profile=PROFILE, **timing)


@pytest.mark.parametrize("alpha", [False, True])
@pytest.mark.parametrize("suffix", ["png", "webp", "tif"])
def test_a_file_of_several_pictures_is_a_clip(suffix, alpha):
    frames = moving_shapes(alpha)
    save_animation(f"a.{suffix}", frames)
    clip = open_clip(f"a.{suffix}")
    assert clip.frame_count == 4
    times = [frame.time * 25 for frame in clip.frames()]
    assert times == ([0, 1, 2, 3] if suffix == "tif" else [0, 1, 3, 4])
    np.testing.assert_array_equal(next(clip.frames_from(2)).rgb()[12], frames[2, 12, :, :3])
    rewrite(f"a.{suffix}")
    for frame, file in zip(frames, sorted(Path("out").iterdir()), strict=True):
        with Image.open(file) as image:
            assert image.info["icc_profile"] == PROFILE
            after = np.array(image)[..., : 3 + alpha]
        assert_only_the_hole_changed(after, frame, 255)


@pytest.mark.parametrize("suffix", ["png", "webp", "tif"])
def test_a_clip_among_frames_or_cut_short_is_refused(suffix):
    Path("in").mkdir()
    Image.fromarray(noise(3)).save(f"in/0.{suffix}")
    save_animation(f"in/1.{suffix}", [noise(3, seed=seed) for seed in range(4)])
    with pytest.raises(InputError, match=f"1.{suffix} holds several pictures"):
        open_clip("in")
    data = Path(f"in/1.{suffix}").read_bytes()
    Path(f"cut.{suffix}").write_bytes(data[: len(data) * 5 // 8])
    with pytest.raises(InputError, match=f"cut.{suffix}"):
        list(open_clip(f"cut.{suffix}").frames())


@pytest.mark.parametrize(("mode", "disposal"), [("RGBA", 0), ("RGBA", 1), ("LA", 2), ("P", 0)])
def test_apng_is_composed_as_ffmpeg_composes_it(mode, disposal):
    first, *rest = (Image.fromarray(frame).convert(mode) for frame in moving_shapes(True))
    options = {"disposal": disposal, "blend": int(mode != "P"), "default_image": True}
    first.save("a.png", save_all=True, append_images=rest, duration=40, **options)
    expected = np.frombuffer(raw("a.png", "-pix_fmt", "rgba", "-f", "rawvideo"), np.uint8)
    frames = [np.dstack([it.rgb(), it.planes[3]]) for it in open_clip("a.png").frames()]
    difference = np.array(frames, int) - expected.reshape(3, HEIGHT, WIDTH, 4)
    assert np.abs(difference).max() <= 1  # FFmpeg rounds down


@pytest.mark.parametrize(("suffix", "first_frame"), [("webp", b"ANMF"), ("png", b"acTL")])
def test_a_damaged_animation_is_read_or_refused(suffix, first_frame):
    save_animation(f"a.{suffix}", moving_shapes(True))
    data, rng = Path(f"a.{suffix}").read_bytes(), np.random.default_rng(0)
    for place in rng.choice([*range(4, 24), *range(data.index(first_frame), len(data))], 100):
        Path(f"b.{suffix}").write_bytes(data[:place] + rng.bytes(1) + data[place + 1 :])
        with suppress(InputError):
            clip = open_clip(f"b.{suffix}")
            assert [frame.size for frame in clip.frames()] == [clip.size] * clip.frame_count


def test_a_stack_does_not_pass_its_shape_to_single_frames():
    tifffile.imwrite("a.tif", np.stack([noise(seed=seed) for seed in range(5)]), imagej=True)
    assert open_clip("a.tif", rate=10).rate == Fraction(10)
    rewrite("a.tif")
    with tifffile.TiffFile("out/frame_000004.tif") as result:
        assert not result.is_imagej
        assert_only_the_hole_changed(result.asarray(), noise(seed=4), 255)


# Damage, names and the command


@pytest.mark.parametrize("suffix", ["png", "jpg", "tif", "exr", "dpx", "tga", "sgi", "bmp"])
def test_a_truncated_picture_is_refused(suffix):
    oiio.ImageBuf(noise(3)).write(f"a.{suffix}")
    os.truncate(f"a.{suffix}", Path(f"a.{suffix}").stat().st_size * 2 // 3)
    with pytest.raises(InputError, match=f"a.{suffix} cannot be read"):
        open_clip(f"a.{suffix}")


def test_a_padded_jpeg_under_another_suffix_is_read():
    data = imagecodecs.jpeg_encode(noise(3))
    Path("a.png").write_bytes(data[:20] + bytes(3) + data[20:])
    rewrite("a.png")
    after = imagecodecs.png_decode(Path("out/a.png").read_bytes())
    assert_only_the_hole_changed(after, imagecodecs.jpeg_decode(data), 255)


@pytest.mark.parametrize("suffix", ["png", "tif", "exr"])
def test_a_disk_that_fills_at_the_last_bytes_is_noticed(suffix):
    path, pixels = Path(f"a.{suffix}"), noise(3, dtype="u1" if suffix == "png" else "f4")
    write_pixels(path, pixels)
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (path.stat().st_size - 10, limits[1]))
    try:
        with pytest.raises(OSError, match="too large"):
            write_pixels(path, pixels)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


@pytest.mark.parametrize("stem", ["100% ?a=b 日本", "caf\udce9"])
def test_awkward_names(stem):
    if sys.platform == "darwin" and not stem.isprintable():
        pytest.skip("this file system takes only UTF-8")
    Image.fromarray(noise(3)).save(f"{stem}.png")
    rewrite(f"{stem}.png")
    after = imagecodecs.png_decode(Path(f"out/{stem}.png").read_bytes())
    assert_only_the_hole_changed(after, noise(3), 255)


def test_an_archive_of_frames_is_read_like_a_folder():
    tifffile.imwrite("a.tif", np.moveaxis(noise(3), 2, 0), photometric="rgb", planarconfig=2)
    with zipfile.ZipFile("a.zip", "w") as archive:
        archive.write("a.tif")
    np.testing.assert_array_equal(next(Footage("a", Path("a.zip")).frames()), noise(3))


@pytest.mark.parametrize("kind", [str, Path])
def test_an_address_is_refused_without_its_password(kind):
    with pytest.raises(InputError, match=r"example\.invalid is an address") as refusal:
        open_clip(kind("https://me:hunter2@example.invalid/a.mp4?key=hunter2"))
    assert "hunter2" not in str(refusal.value)


def test_video_jobs_do_not_load_the_library():
    code = "import sys, outframe.jobs.inpaint; sys.exit('OpenImageIO' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_the_command_fills_a_render_and_names_what_it_leaves():
    for number in (1001, 1002):
        channels = dict.fromkeys("RGBZ", np.full((96, 160), 0.25, np.float32))
        channels["R"] = channels["Z"] = channels["G"].copy()
        channels["R"][30:36, 40:46] = 9
        write_exr(f"in/s.{number}.exr", channels, display=(30, 20, 129, 79))
    result = outframe("inpaint", "in", "-o", "out", "--box", "9,9,9,9")
    assert result.status == 0
    assert "(Z)" in result.err
    _, after = read_exr("out/s.1002.exr")
    np.testing.assert_allclose(after["R"], 0.25, atol=0.01)
    np.testing.assert_array_equal(after["Z"], channels["Z"])
