"""One module for each ecosystem. Each has `detect(files, folder, target)`, which returns a Recipe or None.

`folder` and `shell` hold what they share.
"""
