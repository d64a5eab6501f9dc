"""Readers of triples and label files. Libraries parse them, and these modules decide what each column means."""
