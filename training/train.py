"""Train the network that names cells, and write its weights.

python training/train.py                                    # the shipped weights
python training/train.py --leave-out 0 --to fold0.npz       # without one of the four folds of studies
python training/train.py --real-share 0 --to simulated.npz  # needs no real table
"""

import argparse
import time
from pathlib import Path

import numpy as np
import torch
from tasks import batches

from braque._naming.network import Inputs, Network
from braque._naming.survey import WEIGHTS
from braque._utils.atomic import staged_file

STEPS = 16_000
BATCH_SIZE = 8
BATCHES_AT_ONCE = 8
LEARNING_RATE = 4e-3
# The shipped weights are a moving average over about this share of the steps.
AVERAGED_SHARE = 0.05
# This share of the tasks is made from real tables.
REAL_SHARE = 0.3
POSITIVITY_WEIGHT = 3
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

    def __init__(self, real_tables, real_share, seed, n_steps):
        self.real_tables, self.real_share, self.seed, self.n_steps = real_tables, real_share, seed, n_steps

    def __len__(self):
        return self.n_steps // BATCHES_AT_ONCE

    def __getitem__(self, number):
        rng = np.random.default_rng([self.seed, number])
        return batches(rng, self.real_tables, self.real_share, BATCH_SIZE, BATCHES_AT_ONCE)


def losses(network, task):
    """Return the log loss of the types and their lineages, over all rounds, and that of positivity."""
    rounds, log_odds = network(task.inputs)
    naming = 0
    for weight, probabilities in zip([0.25] * (len(rounds) - 1) + [1], rounds, strict=True):
        for right in (task.types, task.lineages):
            likelihood = (probabilities * right).sum(axis=1) + LEAST_LIKELIHOOD
            naming = naming - weight / 2 * (likelihood.log() * task.importance).sum(axis=1).mean()
    counts = task.positive.isfinite() * task.inputs.weights[:, None].sqrt()
    errors = torch.nn.functional.binary_cross_entropy_with_logits(
        log_odds, task.positive.nan_to_num(), reduction="none"
    )
    return naming, ((errors * counts).sum(axis=(1, 2)) / (counts.sum(axis=(1, 2)) + 1e-6)).mean()


def train(real_tables, real_share, seed, n_steps, n_workers, device):
    """Return the weights by name. `n_workers` processes make the tasks beside this one."""
    torch.manual_seed(seed)
    torch.set_num_threads(1)
    data = Batches(real_tables, real_share, seed, n_steps)
    network = NewNetwork({}, torch)
    network(Inputs(*(torch.from_numpy(array).to(device) for array in data[0][0].inputs)))
    parameters = list(network.parameters.values())
    averages = [parameter.detach().clone() for parameter in parameters]
    optimiser = torch.optim.AdamW(parameters, LEARNING_RATE, betas=(0.9, 0.98), weight_decay=0.02, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, LEARNING_RATE, n_steps, pct_start=0.05, cycle_momentum=False
    )
    loader = torch.utils.data.DataLoader(data, batch_size=None, num_workers=n_workers)
    start, recent = time.time(), []
    for step, task in enumerate((task for some in loader for task in some), 1):
        task = type(task)(
            Inputs(*(array.to(device) for array in task.inputs)), *(array.to(device) for array in task[1:])
        )
        naming, positivity = losses(network, task)
        optimiser.zero_grad()
        (naming + POSITIVITY_WEIGHT * positivity).backward()
        torch.nn.utils.clip_grad_norm_(parameters, 1, foreach=True)
        optimiser.step()
        schedule.step()
        with torch.no_grad():
            torch._foreach_lerp_(averages, parameters, max(1 / step, 1 / (AVERAGED_SHARE * n_steps)))
        recent.append(torch.stack([naming, positivity]).detach())
        if step % (n_steps // 10) == 0:
            print(
                f"step {step}, {time.time() - start:.0f} s, losses {torch.stack(recent).mean(axis=0).cpu().numpy()}",
                flush=True,
            )
            recent = []
    return {name: average.cpu().numpy() for name, average in zip(network.parameters, averages, strict=True)}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--to", type=Path, default=WEIGHTS)
    parser.add_argument("--leave-out", type=int, choices=range(4), help="a fold of benchmarks/naming_scores.py")
    parser.add_argument("--real-share", type=float, default=REAL_SHARE)
    parser.add_argument("--steps", type=int, default=STEPS)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--workers", type=int, default=1, help="changes the time, and not the result")
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    real = []
    if options.real_share:
        from real_tables import real_tables

        real = real_tables(options.leave_out)
    weights = train(real, options.real_share, options.seed, options.steps, options.workers, options.device)
    with staged_file(options.to) as staged, staged.open("wb") as file:
        np.savez_compressed(file, **weights)


if __name__ == "__main__":
    main()
