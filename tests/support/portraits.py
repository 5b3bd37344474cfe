"""JPEGs with images inside them, written as phones and stereo cameras write them."""

import base64
import hashlib
import io
import struct

from PIL import Image

XMP = b"http://ns.adobe.com/xap/1.0/\0"
SPACES = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "apdi": "http://ns.apple.com/pixeldatainfo/1.0/",
    "GDepth": "http://ns.google.com/photos/1.0/depthmap/",
    "GFocus": "http://ns.google.com/photos/1.0/focus/",
    "GImage": "http://ns.google.com/photos/1.0/image/",
    "DepthMap": "http://ns.google.com/photos/dd/1.0/depthmap/",
    "Container": "http://ns.google.com/photos/dd/1.0/container/",
    "Item": "http://ns.google.com/photos/dd/1.0/item/",
}


def encoded(pixels, kind="JPEG", orientation=1):
    (exif := Image.Exif())[0x0112] = orientation
    options = {"exif": exif} if orientation > 1 else {}
    Image.fromarray(pixels).save(stream := io.BytesIO(), kind, quality=98, **options)
    return stream.getvalue()


def packet(attributes="", elements=""):
    spaces = " ".join(f'xmlns:{prefix}="{name}"' for prefix, name in SPACES.items())
    description = f"<rdf:Description {attributes}>{elements}</rdf:Description>"
    rdf = f"<rdf:RDF {spaces}>{description}</rdf:RDF>"
    return f'<x:xmpmeta xmlns:x="adobe:ns:meta/">{rdf}</x:xmpmeta>'.encode()


def with_segments(jpeg, *segments, marker=b"\xff\xe1"):
    inserted = b"".join(marker + struct.pack(">H", len(s) + 2) + s for s in segments)
    return jpeg[:2] + inserted + jpeg[2:]


def multi_picture(jpegs, kinds, viewpoints=None):
    """The Multi-Picture Format. Offsets count from the first image's TIFF header, at byte 10."""

    def attributes(number):
        viewpoint = viewpoints[number] if viewpoints else number + 1
        return struct.pack(">HHHLLL", 1, 0xB101, 4, 1, viewpoint, 0)

    def tagged(jpeg, directories):
        return with_segments(jpeg, b"MPF\0MM\0*\0\0\0\x08" + directories, marker=b"\xff\xe2")

    def first(table):
        count = struct.pack(">HHLL", 0xB001, 4, 1, len(jpegs))
        entries = struct.pack(">HHLL", 0xB002, 7, len(table), 38)
        index = b"\0\x02" + count + entries + struct.pack(">L", 38 + len(table)) + table
        return tagged(jpegs[0], index + attributes(0))

    rest = [tagged(jpeg, attributes(number)) for number, jpeg in enumerate(jpegs[1:], 1)]
    start = len(first(bytes(16 * len(jpegs))))
    table = struct.pack(">LLL4x", kinds[0], start, 0)
    for kind, jpeg in zip(kinds[1:], rest, strict=True):
        table, start = table + struct.pack(">LLL4x", kind, len(jpeg), start - 10), start + len(jpeg)
    return first(table) + b"".join(rest)


def auxiliary(pixels, kind, low=None, high=None, **more):
    tags = {"AuxiliaryImageType": kind, "FloatMinValue": low, "FloatMaxValue": high} | more
    elements = "".join(f"<apdi:{k}>{v}</apdi:{k}>" for k, v in tags.items() if v is not None)
    return with_segments(encoded(pixels), XMP + packet(elements=elements))


def iphone(picture, *auxiliaries, orientation=1):
    jpegs = [encoded(picture, orientation=orientation), *auxiliaries]
    return multi_picture(jpegs, [0x030000, *(0 for _ in auxiliaries)])


def gdepth(picture, depth, tags, orientation=1):
    """The depth is in extended XMP, whose pieces may come in any order."""
    rest = packet(f'GDepth:Data="{base64.b64encode(encoded(depth, "PNG")).decode()}"')
    start = b"http://ns.adobe.com/xmp/extension/\0" + hashlib.md5(rest).hexdigest().encode()
    pieces = [
        start + struct.pack(">II", len(rest), at) + rest[at : at + 300]
        for at in range(0, len(rest), 300)
    ]
    jpeg = encoded(picture, orientation=orientation)
    return with_segments(jpeg, XMP + packet(tags), *pieces[::-1])


def dynamic_depth(picture, depth, tags):
    files = {"android/depthmap": encoded(depth, "PNG"), "android/confidencemap": encoded(~depth)}
    items = ['Item:Mime="image/jpeg" Item:Length="0"']
    items += [f'Item:Length="{len(data)}" Item:DataURI="{name}"' for name, data in files.items()]
    listed = "".join(f"<rdf:li><Container:Item {item}/></rdf:li>" for item in items)
    directory = f"<Container:Directory><rdf:Seq>{listed}</rdf:Seq></Container:Directory>"
    said = packet(f'DepthMap:DepthURI="android/depthmap" {tags}', directory)
    return with_segments(encoded(picture), XMP + said) + b"".join(files.values())
