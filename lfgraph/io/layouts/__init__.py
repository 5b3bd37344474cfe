"""One file for each way that people keep their captures.

A layout of folders is a function `find(folder, options)` that answers with `Found`, or with
None to pass; they are asked in the order below. A layout of files is a reader of one `Part`,
chosen in `single_file` or `series`.
"""

from lfgraph.io.layouts import loose_files, own_folder, parallel_folders, zarr_store

FOLDER_LAYOUTS = (zarr_store.find, own_folder.find, parallel_folders.find, loose_files.find)
