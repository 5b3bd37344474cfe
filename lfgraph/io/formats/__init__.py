"""One file for each library that decodes pixels.

A picture format is a class made from an open file. `len()` is its number of pictures, `header(n)`
reads no pixels, and `pixels(n)` gives (y, x[, channel]) upright, with any alpha as the last
channel.
"""
