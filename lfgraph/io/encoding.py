"""Encode arrays as PNG, PFM or PLY. The only metadata written are the ICC profile and the dpi."""

import io
import struct
import zlib
from typing import Any

import cv2
import numpy as np
from PIL import Image

from lfgraph.image.scaling import narrowed
from lfgraph.scenes.scene import Scene

_HEADER_END = 33  # bytes of the PNG signature and the IHDR chunk, which must come first
_INCH = 0.0254  # metres
_TO_OPENCV = {3: cv2.COLOR_RGB2BGR, 4: cv2.COLOR_RGBA2BGRA}


def png(
    pixels: np.ndarray,
    palette: bytes | None = None,
    icc_profile: bytes | None = None,
    dpi: tuple[float, float] | None = None,
) -> bytes:
    """Encode grey, RGB or RGBA in 8 or 16 bits, or labels with a palette, as PNG."""
    if palette:
        picture = Image.fromarray(pixels)
        picture.putpalette(palette)
        picture.save(stream := io.BytesIO(), "PNG", compress_level=3)
        return stream.getvalue()
    if pixels.ndim == 3:
        pixels = cv2.cvtColor(pixels, _TO_OPENCV[pixels.shape[2]])
    # OpenCV writes colour in 16 bits, which Pillow does not, and is several times as fast.
    data, chunks = cv2.imencode(".png", pixels)[1].data, []
    if icc_profile:
        chunks.append(_chunk(b"iCCP", b"ICC profile\0\0" + zlib.compress(icc_profile)))
    if dpi:
        per_metre = (min(round(along / _INCH), 2**31 - 1) for along in dpi)
        chunks.append(_chunk(b"pHYs", struct.pack(">IIB", *per_metre, 1)))
    return b"".join([data[:_HEADER_END], *chunks, data[_HEADER_END:]])


def _chunk(kind: bytes, content: bytes) -> bytes:
    checksum = zlib.crc32(kind + content)
    return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", checksum)


def pfm(values: np.ndarray) -> bytes:
    """Encode a float32 map as PFM, the disparity format of Middlebury and HCI. NaN is kept."""
    if values.ndim == 3:  # Pillow writes only one channel, and OpenCV reverses three
        return cv2.imencode(".pfm", values[..., ::-1].astype(np.float32))[1].tobytes()
    Image.fromarray(values.astype(np.float32, copy=False)).save(stream := io.BytesIO(), "PPM")
    return stream.getvalue()


def ply(points: np.ndarray, colors: np.ndarray) -> bytes:
    """Encode points (n, 3) and their 8-bit colours (n, 3) as a binary PLY point cloud."""
    header = [
        "ply",
        "format binary_little_endian 1.0",
        "comment metres from the camera; x is right, y down and z forward",
        f"element vertex {len(points)}",
        *(f"property float {name}" for name in "xyz"),
        *(f"property uchar {name}" for name in ("red", "green", "blue")),
        "end_header\n",
    ]
    vertices = np.empty(len(points), [("point", "<f4", 3), ("color", "u1", 3)])
    vertices["point"], vertices["color"] = points, colors
    return "\n".join(header).encode() + vertices.tobytes()


def is_plain(scene: Scene) -> bool:
    """Whether the scene's picture can be written as 8-bit sRGB without loss."""
    return scene.picture_frames.profile is None and not _is_deep(scene)


def like_input(scene: Scene, pixels: Any) -> tuple[Any, dict[str, Any]]:
    """Convert colours to the input's bit depth, and return them with the keywords for `png`.

    `pixels` is either 8-bit sRGB, or 16-bit in the input's own colour space.
    """
    about: dict[str, Any] = {"dpi": scene.picture_frames.dpi}
    if pixels.dtype == np.uint16:
        about["icc_profile"] = scene.picture_frames.profile
        if not _is_deep(scene):
            is_lazy = hasattr(pixels, "map_blocks")
            pixels = pixels.map_blocks(narrowed, dtype=np.uint8) if is_lazy else narrowed(pixels)
    return pixels, {key: value for key, value in about.items() if value}


def _is_deep(scene: Scene) -> bool:
    """Whether the picture has over 8 bits. Floats count if from a file, but not from an array."""
    dtype = scene.picture_frames.dtype
    return dtype == np.uint16 or (dtype.kind == "f" and bool(scene.files))
