"""Continue training an exported model in PyKEEN. `pipeline(model=...)` and a default `train()` would reset it."""

import pandas as pd
import torch
from pykeen.training import SLCWATrainingLoop
from pykeen.triples import TriplesFactory


def continue_training(folder, epochs, learning_rate=1e-3):
    def read_table(name):
        # PyKEEN's own reload would merge the labels 007 and 7.
        return pd.read_csv(f"{folder}/training_triples/{name}.tsv.gz", sep="\t", dtype=str, keep_default_na=False)

    model = torch.load(f"{folder}/trained_model.pkl", weights_only=False)
    entities, relations = (
        {label: int(i) for i, label in read_table(f"{kind}_to_id").to_numpy()} for kind in ("entity", "relation")
    )
    triples = torch.tensor(read_table("numeric_triples").to_numpy(int))  # Add your new facts here.
    factory = TriplesFactory(triples, entities, relations, create_inverse_triples=model.use_inverse_triples)
    optimizer = torch.optim.Adam(model.parameters(), learning_rate)
    # PyKEEN continues only with an optimizer that has taken a step. One on zero gradients moves nothing.
    for parameter in model.parameters():
        parameter.grad = torch.zeros_like(parameter)
    optimizer.step()
    loop = SLCWATrainingLoop(model=model, triples_factory=factory, optimizer=optimizer)
    loop.train(factory, num_epochs=epochs, batch_size=256, continue_training=True)
    return model, factory


def save_results(model, factory, directory):
    """Write a directory that `kau import --format pykeen` reads. The model carries its deletion history with it."""
    factory.to_path_binary(f"{directory}/training_triples")
    torch.save(model, f"{directory}/trained_model.pkl")
