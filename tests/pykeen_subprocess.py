"""Train or score with the first PyKEEN on the import path: `python pykeen_subprocess.py train|score DIRECTORY`."""

import sys
from pathlib import Path

import numpy as np
import pykeen
import torch
from pykeen.models import model_resolver
from pykeen.training import SLCWATrainingLoop
from pykeen.triples import TriplesFactory


def save_scores(model, triples, directory):
    np.save(directory / "scores.npy", -model.predict_hrt(triples)[:, 0].detach().numpy())


def train_models(directory):
    for name, has_inverses in (("TransE", True), ("TransH", False), ("TransH", True), ("RotatE", False)):
        factory = TriplesFactory.from_path(directory / "graph.tsv", create_inverse_triples=has_inverses)
        model = model_resolver.make(name, triples_factory=factory, embedding_dim=16, random_seed=0)
        loop = SLCWATrainingLoop(
            model=model, triples_factory=factory, optimizer=torch.optim.Adam(model.parameters(), 0.02)
        )
        loop.train(factory, num_epochs=8, batch_size=512, use_tqdm=False)
        factory.to_path_binary((output_directory := directory / f"{name}-{has_inverses}") / "training_triples")
        torch.save(model, output_directory / "trained_model.pkl")
        save_scores(model, factory.mapped_triples, output_directory)


def score_exports(directory):
    for file in directory.glob("*/*/trained_model.pkl"):
        triples = np.loadtxt(file.parents[1] / "training_triples/numeric_triples.tsv.gz", np.int64, skiprows=1)
        save_scores(torch.load(file, weights_only=False), torch.from_numpy(triples), file.parent)


if __name__ == "__main__":
    torch.set_num_threads(1)
    {"train": train_models, "score": score_exports}[sys.argv[1]](Path(sys.argv[2]))
    print(pykeen.get_version())
