"""How tables and figures name methods, backbones, data sets and columns."""

PAPER_METHODS = ("kau", "graphdpo-published", "zerofisher-published")
"""The methods of the paper's Table 1."""

_DISPLAY_NAMES = {
    "kau": "KAU",
    "graphdpo-published": "GraphDPO",
    "zerofisher-published": "ZeroFisher",
    "graphdpo": "GraphDPO (strengthened)",
    "zerofisher": "ZeroFisher (strengthened)",
    "kau-fine-tuned": "KAU, fine-tuned",
    **{f"graphdpo-published-{name}": f"GraphDPO + {name.upper()}" for name in ("ntk", "sam", "tar")},
    **{f"graphdpo-{name}": f"GraphDPO (strengthened) + {name.upper()}" for name in ("ntk", "sam", "tar")},
    "transe": "TransE",
    "transh": "TransH",
    "rotate": "RotatE",
    "fb15k-237": "FB15k-237",
    "codex-s": "CoDEx-S",
    "codex-m": "CoDEx-M",
    "codex-l": "CoDEx-L",
}
_HEADER_WORDS = {
    "mrr": "MRR",
    "kau": "KAU",
    "rer": "RER",
    "exrec": "ExRec",
    "auc": "AUC",
    "cpu": "CPU",
    "retain": "retained",
}
_HEADERS = {
    "leak_full": "Leak (all)",
    "standard_leak_full": "Standard Leak (all)",
    "kau_leak_full": "KAU's Leak (all)",
    "reduction": "KAU's lead (%)",
    "kau_reduction": "KAU's lead (%)",
    "saving": "Below GraphDPO (%)",
    "difference": "KAU minus it",
    "retain_passes": "Passes over K",
    "mann_whitney_p": "Mann–Whitney p",
    "n_full": "Triples",
    "n_facts": "Triples",
    "kau_lower": "Updates with KAU lower",
    "valid_mrr_mean_hinge": "Valid. MRR, mean hinge",
    "valid_mrr_hinge": "Valid. MRR, hinge",
}


def get_display_name(key: str) -> str:
    """Return the display name of a method, backbone or data set, or `key` itself if it has none."""
    return _DISPLAY_NAMES.get(key, key)


def get_header(column: str) -> str:
    """Return the predefined header of `column`, or derive one from the words of its name."""
    words = [_HEADER_WORDS.get(word, word) for word in column.removeprefix("n_").replace("_percent", "_(%)").split("_")]
    return _HEADERS.get(column) or " ".join([words[0][:1].upper() + words[0][1:], *words[1:]])
