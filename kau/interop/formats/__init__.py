"""One module per format, with `MAIN_FILE_NAME`, `BACKBONES` and these functions.

`read_model` returns every possible interpretation of a source, the default first. `convert_model` returns an equivalent
model with options that the library supports. `write_model` writes a converted model to a directory.
"""
