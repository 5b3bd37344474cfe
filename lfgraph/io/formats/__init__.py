"""One file for each format, or for the library that decodes several.

A picture format is a class made from an open file, which numbers the images in it. `contents()`
says what they are, `header(n)` reads no pixels, and `pixels(n)` gives (y, x[, channel]) upright,
with any alpha as the last channel and not premultiplied. Image 0 is always a picture.
"""
