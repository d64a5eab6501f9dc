"""Import and export of other libraries' models, with one module per format. Importing runs no code from a file."""
