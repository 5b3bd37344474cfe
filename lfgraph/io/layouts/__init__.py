"""One file for each way that people keep their captures.

A layout of folders is a function `find(folder, search)` that adds the folder's scenes to the
search, and gives the sub-folders that are still to be walked; or None, to pass. `search.py` asks
them in turn. A layout of files is a function that reads one `Part`, chosen in `single_file` or
`series`.
"""
