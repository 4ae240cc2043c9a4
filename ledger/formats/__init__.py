"""Readers of result files: a module or a folder for each format.

`base` says what a format is, `registry` lists those installed and chooses one for a file,
and `common` holds what several readers share.
"""
