"""A model, its recipe, its history and its file format. Only `model.py` imports torch."""
