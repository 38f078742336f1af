"""Train the network that names cells, and write its weights.

It learns from simulated tables alone, and then, at a falling rate, from those and real ones.

    python training/train.py                    # the shipped weights
    python training/train.py --left-out FOLDER  # also simulated.npz, and fold0.npz to fold3.npz for the benchmarks
"""

import argparse
import time
from pathlib import Path

import numpy as np
import torch
from tasks import Task, batches

from braque._naming.network import Inputs, Network
from braque._naming.survey import WEIGHTS
from braque._utils.atomic import staged_file

SIMULATED_STEPS = 6_000
MIXED_STEPS = 2_400
# This share of the mixed steps' tasks is made from real tables.
REAL_SHARE = 0.45
BATCH_SIZE = 8
BATCHES_AT_ONCE = 8
LEARNING_RATE = 4e-3
WARM_UP_STEPS = 200
# The weights that are kept are a moving average over about this many steps.
AVERAGED_STEPS = 300
POSITIVITY_WEIGHT = 2
# Keeps a wrong label from outweighing the right ones.
LEAST_LIKELIHOOD = 2e-3


class NewNetwork(Network):
    """Makes each layer's parameters when it is first used."""

    def dense(self, name, inputs, width):
        if f"{name}.weights" not in self.parameters:
            weights = torch.randn(inputs.shape[-1], width, device=inputs.device) * (0.7 / inputs.shape[-1] ** 0.5)
            self.parameters[f"{name}.weights"] = weights.requires_grad_()
            self.parameters[f"{name}.biases"] = torch.zeros(width, device=inputs.device, requires_grad=True)
        return torch.nn.functional.linear(
            inputs, self.parameters[f"{name}.weights"].T, self.parameters[f"{name}.biases"]
        )


class Batches(torch.utils.data.Dataset):
    """Each item has a seed of its own, so the number of workers changes nothing."""

    def __init__(self, real_tables, seed, n_steps):
        self.real_tables, self.seed, self.n_steps = real_tables, seed, n_steps

    def __len__(self):
        return self.n_steps // BATCHES_AT_ONCE

    def __getitem__(self, number):
        rng = np.random.default_rng([self.seed, len(self.real_tables), number])
        return batches(rng, self.real_tables, REAL_SHARE, BATCH_SIZE, BATCHES_AT_ONCE)


def losses(network, task):
    """Return the log loss of the types and their lineages, and that of positivity."""
    probabilities, log_odds = network(task.inputs)
    naming = 0
    for right in (task.types, task.lineages):
        likelihood = (probabilities * right).sum(axis=1) + LEAST_LIKELIHOOD
        naming = naming - (likelihood.log() * task.importance).sum(axis=1).mean() / 2
    counts = task.positive.isfinite() * task.inputs.weights[:, None].sqrt()
    errors = torch.nn.functional.binary_cross_entropy_with_logits(
        log_odds, task.positive.nan_to_num(), reduction="none"
    )
    return naming, ((errors * counts).sum(axis=(1, 2)) / (counts.sum(axis=(1, 2)) + 1e-6)).mean()


def train(weights, real_tables, n_steps, seed, n_workers, device):
    """Return the weights by name, after training those given, or else new ones."""
    torch.manual_seed(seed)
    data = Batches(real_tables, seed, n_steps)
    network = NewNetwork(
        {name: torch.tensor(own, device=device).requires_grad_() for name, own in weights.items()}, torch
    )
    network(Inputs(*(torch.from_numpy(array).to(device) for array in data[0][0].inputs)))
    parameters = list(network.parameters.values())
    averages = [parameter.detach().clone() for parameter in parameters]
    optimiser = torch.optim.AdamW(parameters, LEARNING_RATE, betas=(0.9, 0.98), weight_decay=0.02, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / WARM_UP_STEPS, 1 - step / n_steps if real_tables else 1)
    )
    loader = torch.utils.data.DataLoader(data, batch_size=None, num_workers=n_workers)
    start, recent = time.time(), []
    for step, (inputs, *answers) in enumerate((task for some in loader for task in some), 1):
        task = Task(Inputs(*(array.to(device) for array in inputs)), *(array.to(device) for array in answers))
        naming, positivity = losses(network, task)
        optimiser.zero_grad()
        (naming + POSITIVITY_WEIGHT * positivity).backward()
        torch.nn.utils.clip_grad_norm_(parameters, 1, foreach=True)
        optimiser.step()
        schedule.step()
        with torch.no_grad():
            torch._foreach_lerp_(averages, parameters, 1 / min(step, AVERAGED_STEPS))
        recent.append(torch.stack([naming, positivity]).detach())
        if len(recent) == n_steps // 10:
            naming, positivity = torch.stack(recent).mean(axis=0).tolist()
            print(f"step {step}, {time.time() - start:.0f} s, losses {naming:.3f} and {positivity:.3f}", flush=True)
            recent = []
    return {name: average.cpu().numpy() for name, average in zip(network.parameters, averages, strict=True)}


def save(weights, path):
    with staged_file(path) as staged:
        np.savez_compressed(staged, **weights)


def main():
    from real_tables import real_tables

    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--left-out", type=Path, metavar="FOLDER")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--workers", dest="n_workers", type=int, default=1, help="processes that make the tasks")
    parser.add_argument("--device", default="cpu")
    options = vars(parser.parse_args())
    folder, real = options.pop("left_out"), real_tables()
    torch.set_num_threads(1)
    simulated = train({}, [], SIMULATED_STEPS, **options)
    save(train(simulated, [table for _, table in real], MIXED_STEPS, **options), WEIGHTS)
    if folder:
        save(simulated, folder / "simulated.npz")
        for left_out in sorted({fold for fold, _ in real}):
            others = [table for fold, table in real if fold != left_out]
            save(train(simulated, others, MIXED_STEPS, **options), folder / f"fold{left_out}.npz")


if __name__ == "__main__":
    main()
