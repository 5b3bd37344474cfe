"""Input layouts, with one module for each way of arranging captures in files and folders.

A folder layout is a function `find(folder, search)`. It adds the folder's scenes to the search and
returns the sub-folders still to be walked, or returns None if the layout does not apply.
`search.py` tries them in turn. A file layout is a function that reads one `Part`, and is chosen in
`single_file` or `series`.
"""
