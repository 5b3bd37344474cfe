"""Decoders, with one module for each format or for a library that decodes several.

Each picture format is a class that takes an open file and numbers the images in it. `contents()`
describes the images, and `header(n)` describes one without decoding it. `pixels(n)` returns an
upright (y, x[, channel]) array, with any alpha as the last channel and not premultiplied. Image 0
is always a picture.
"""
