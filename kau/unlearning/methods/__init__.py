"""One unlearning method per file, named after it."""
