"""Build two large real graphs: `python -m benchmarks.human_genes OUTPUT_DIRECTORY`.

The data are NCBI Entrez Gene and the Gene Ontology, from Bioconductor's org.Hs.eg.db and GO.db (Artistic-2.0). They
are downloaded as Debian packages, without installing them, so this needs `apt-get` with its package lists.
"""

import random
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from kau.graph.vocabulary import LabelledTriple
from kau.support.files import write_text

_PACKAGES = ("r-bioc-org.hs.eg.db", "r-bioc-go.db")
_HELD_OUT_COUNT = 15_000
"""The maximum number of validation triples, and of test triples, of the graph without citations."""
_PUBMED_HELD_OUT_COUNT = 20_000
"""The same limit for the graph with citations."""
_GENE_RELATIONS = {
    "involved_in": "go_id FROM go_bp",
    "has_function": "go_id FROM go_mf",
    "located_in": "go_id FROM go_cc",
    "has_pfam_domain": "pfam_id FROM pfam",
    "has_prosite_motif": "prosite_id FROM prosite",
    "has_omim_entry": "'omim:' || omim_id FROM omim",
    "has_ec_number": "'ec:' || ec_number FROM ec",
    "in_band": "'band:' || cytogenetic_location FROM cytogenetic_locations",
    "on_chromosome": "'chr:' || chromosome FROM chromosomes",
    "has_type": "'type:' || gene_type FROM genetype",
    "cited_in": "'pmid:' || pubmed_id FROM pubmed",
}
_GENE_QUERY = "SELECT 'gene:' || gene_id, '{relation}', {tail} NATURAL JOIN genes"
_ONTOLOGY_QUERY = """
    SELECT child.go_id, replace(edge.relationship_type, ' ', '_'), parent.go_id
    FROM go_term AS child, go_{branch}_parents AS edge, go_term AS parent
    WHERE child._id = edge._id AND parent._id = edge._parent_id AND parent.go_id != 'all'
"""


def download_triples() -> set[LabelledTriple]:
    """Return the genes' annotations and citations, and the ontology's hierarchy."""
    queries = {
        "org.Hs.eg.sqlite": [_GENE_QUERY.format(relation=name, tail=tail) for name, tail in _GENE_RELATIONS.items()],
        "GO.sqlite": [_ONTOLOGY_QUERY.format(branch=branch) for branch in ("bp", "mf", "cc")],
    }
    triples: set[LabelledTriple] = set()
    with TemporaryDirectory() as directory:
        subprocess.run(["apt-get", "--quiet=2", "download", *_PACKAGES], cwd=directory, check=True)
        for archive in Path(directory).glob("*.deb"):
            subprocess.run(["dpkg-deb", "--extract", archive, directory], check=True)
        for name, statements in queries.items():
            with closing(sqlite3.connect(next(Path(directory).rglob(name)))) as database:
                triples.update(*map(database.execute, statements))
    return {triple for triple in triples if (triple[2] or "").rpartition(":")[2].strip()}


def write_split(directory: Path, triples: set[LabelledTriple], held_out_count: int) -> None:
    """Write train, valid and test files. A held-out triple with a label that training lacks is trained on."""
    shuffled = sorted(triples)
    random.Random(0).shuffle(shuffled)
    held_out, train = shuffled[: 2 * held_out_count], shuffled[2 * held_out_count :]
    is_known = set().union(*zip(*train, strict=True)).issuperset
    parts = {
        "valid": filter(is_known, held_out[::2]),
        "test": filter(is_known, held_out[1::2]),
        "train": train + [triple for triple in held_out if not is_known(triple)],
    }
    for name, part in parts.items():
        write_text(directory / f"{name}.txt", "".join("\t".join(triple) + "\n" for triple in part))


if __name__ == "__main__":
    output_directory = Path(sys.argv[1])
    all_triples = download_triples()
    non_citation_triples = {triple for triple in all_triples if triple[1] != "cited_in"}
    write_split(output_directory / "human-genes", non_citation_triples, _HELD_OUT_COUNT)
    write_split(output_directory / "human-genes-pubmed", all_triples, _PUBMED_HELD_OUT_COUNT)
