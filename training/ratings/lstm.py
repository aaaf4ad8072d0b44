"""The LSTM that turns a user's triples, in time order, into a user vector.

The paper leaves its objective open. Here it predicts some of a user's ratings from the others, as
r_ui ≈ mean_u + b_i + x_u · o_i. Beside a rating's triples it reads b_i, and o_i times the rating's
surprise, r_ui − b_i − b_u.
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from kgrec.data.history import Log
from kgrec.kernels.arrays import Array, Floats
from kgrec.rating.sequence import USER_DAMPING, nearest_levels
from kgrec.schema.recipes.ratings import RatingRecipe
from kgrec.training.engine.run import Run

from .data import RatingData
from .descent import descend
from .directions import item_biases, item_directions
from .triples import TripleInputs

LONGEST_READ = 64  # the LSTM learns on runs this long; its mean state carries over to longer ones
FAR_TARGETS = 128
HIDDEN_SHARE = 0.3
CUT_SHORT_SHARE = 0.3
VISIBLE_WEIGHT = 0.05  # without it, a vector may say anything about the items that its user has rated
OUTPUT_PENALTY = 10.0  # on ‖o_i‖², against the squared errors of all ratings
VECTOR_PENALTY = 0.03
OUTPUT_RATE = 0.3  # as a share of the learning rate, since o_i starts near its place
OFFSET_SHARE = 0.3  # how much a shift of all a user's ratings counts towards similarity
SURPRISE_GAIN = 3.0  # brings these inputs near the size of the embeddings
ADAGRAD_START = 1e-3  # from zero, its first step would move every weight by the whole learning rate


class Windows(NamedTuple):
    """Positions in the log, a row for each user, and which of them count."""

    read: Tensor  # in time order, padded on the right
    visible: Tensor
    targets: Tensor
    weights: Tensor


def sample_windows(offsets: Tensor, batch: int, window: int, longest: int) -> Windows:
    """Draw a run of each user's ratings, with some hidden, and more targets from outside the run.

    For some users the run's end is hidden too, so that the past has to tell of what comes next.
    """
    device, reads = offsets.device, min(window, LONGEST_READ, longest)
    width = min(round(reads / (1 - HIDDEN_SHARE)), longest)
    users = torch.randint(len(offsets) - 1, (batch, 1), device=device)
    starts, sizes = offsets[users], offsets[users + 1] - offsets[users]
    skip, cut_short, cut = torch.rand(3, batch, 1, device=device)
    lengths, steps = sizes.clamp(max=width), torch.arange(width, device=device)
    run = starts + (skip * (sizes - lengths)).round().long() + steps.minimum(lengths - 1)
    ends = torch.where(cut_short < CUT_SHORT_SHARE, (0.3 + 0.7 * cut) * lengths, lengths)
    visible = (torch.rand(batch, width, device=device) >= HIDDEN_SHARE) & (steps < ends)
    visible |= (steps == 0) & ~visible.any(dim=1, keepdim=True)
    order = (~visible).byte().argsort(dim=1, stable=True)[:, :reads]
    draws = torch.arange(min(FAR_TARGETS, longest - width), device=device)
    far = starts + torch.randint(2**31, (batch, len(draws)), device=device) % sizes
    is_far = ((far < run[:, :1]) | (far > run[:, -1:])) & (draws < sizes)
    weights = torch.cat([torch.where(visible, VISIBLE_WEIGHT, (steps < lengths).float()), is_far], dim=1)
    return Windows(run.gather(1, order), visible.gather(1, order), torch.cat([run, far], dim=1), weights)


class UserEncoder(nn.Module):
    rating_inputs: Tensor
    item_inputs: Tensor

    def __init__(self, encoded: TripleInputs, biases: Floats, directions: Floats, dropout: float) -> None:
        super().__init__()
        by_item = torch.column_stack([encoded.attribute_inputs, encoded.attribute_inputs.new_tensor(biases)])
        self.register_buffer("rating_inputs", encoded.rating_inputs)
        self.register_buffer("item_inputs", by_item)
        size = directions.shape[1]
        self.outputs = nn.Embedding.from_pretrained(torch.tensor(directions), freeze=False)
        self.lstm = nn.LSTM(size + encoded.rating_inputs.shape[2] + by_item.shape[1], size, batch_first=True)
        self.dropout = nn.Dropout(dropout)
        self.linear = nn.Linear(2 * size, size)
        self._start_as_an_average(size)

    @torch.no_grad()
    def _start_as_an_average(self, size: int) -> None:
        """Pass the surprises straight through: from a random start, few directions ever get through."""
        for parameter in (*self.lstm.parameters(), *self.linear.parameters()):
            parameter.mul_(0.3)
        cell_input = self.lstm.get_parameter("weight_ih_l0")[2 * size : 3 * size]
        cell_input[:, :size] += torch.eye(size)
        cell_input[-1, -1] = -1  # the last direction is constant, and takes back the items' biases in mean_u
        self.linear.weight[:, size:] += 2 * torch.eye(size)

    def forward(self, items: Tensor, levels: Tensor, surprises: Tensor, lengths: Tensor) -> Tensor:
        """Return Linear([last state ‖ mean state]) as [B, H]. Inputs are [B, T], padded on the right."""
        along = SURPRISE_GAIN * surprises[:, :, None] * self.outputs(items)
        states, _ = self.lstm(
            torch.cat([along, self.rating_inputs[items, levels], self.item_inputs[items]], 2)
        )
        steps, lengths = torch.arange(items.shape[1], device=items.device), lengths[:, None]
        pooling = torch.stack([(steps == lengths - 1).float(), (steps < lengths) / lengths], dim=1)
        vectors: Tensor = self.linear(torch.bmm(pooling, self.dropout(states)).flatten(1))
        return vectors

    @torch.no_grad()
    def arrays(self) -> dict[str, Array]:
        """Return what `kgrec.rating.sequence` reads."""
        lstm, split = dict(self.lstm.named_parameters()), -self.item_inputs.shape[1]
        by_rating, by_item = lstm["weight_ih_l0"][:, :split], lstm["weight_ih_l0"][:, split:]
        tensors = {
            "rating_inputs": self.rating_inputs,
            "item_directions": SURPRISE_GAIN * self.outputs.weight,
            "item_gates": self.item_inputs @ by_item.T + lstm["bias_ih_l0"] + lstm["bias_hh_l0"],
            "lstm_weights": torch.cat([by_rating, lstm["weight_hh_l0"]], dim=1),
            "linear_weights": torch.cat([self.linear.weight.T, self.linear.bias[None]]),
            "item_outputs": self.outputs.weight.detach(),
        }
        return {name: tensor.contiguous().cpu().numpy() for name, tensor in tensors.items()}


def fit_lstm(
    data: RatingData, log: Log, encoded: TripleInputs, recipe: RatingRecipe, run: Run
) -> dict[str, Array]:
    """L = mean (r_ui − mean_u − b_i − x_u · o_i)² over hidden ratings; mean_u and x_u are of visible ones."""
    run.report("Ratings: LSTM", 0)
    standard = data.standard(log)
    biases, residuals = item_biases(log, standard, len(data.item_ids))
    directions = item_directions(log, residuals, len(biases), recipe.hidden, run.seed)
    model = UserEncoder(encoded, biases, directions, recipe.dropout).to(run.device)
    columns = log.offsets, log.events.items, nearest_levels(encoded.levels, standard), standard
    offsets, items, levels, ratings = (torch.tensor(column, device=run.device) for column in columns)
    unbiased = torch.as_tensor(standard - biases[log.events.items], device=run.device)
    batch, longest = min(recipe.batch_size, log.user_count), int(np.diff(log.offsets).max())

    def loss() -> Tensor:
        read, visible, targets, weights = sample_windows(offsets, batch, recipe.window, longest)
        lengths = visible.sum(dim=1)

        def damped_mean(values: Tensor) -> Tensor:
            return ((values[read] * visible).sum(dim=1) / (lengths + USER_DAMPING))[:, None]

        vectors = model(items[read], levels[read], unbiased[read] - damped_mean(unbiased), lengths)
        estimates = torch.bmm(model.outputs(items[targets]), vectors[:, :, None])[:, :, 0]
        squares = (unbiased[targets] - damped_mean(ratings) - estimates).square() * weights
        penalty = OUTPUT_PENALTY / len(ratings) * model.outputs.weight[:, :-1].square().sum()
        penalty += VECTOR_PENALTY * vectors.square().mean()
        total: Tensor = squares.sum() / weights.sum() + penalty
        return total

    groups: list[dict[str, Any]] = [
        {"params": [*model.lstm.parameters(), *model.linear.parameters()]},
        {"params": [model.outputs.weight], "lr": OUTPUT_RATE * recipe.learning_rate},
    ]
    optimizer = (
        torch.optim.Adam(groups, recipe.learning_rate)
        if recipe.optimizer == "adam"
        else torch.optim.Adagrad(groups, recipe.learning_rate, initial_accumulator_value=ADAGRAD_START)
    )
    steps = recipe.steps or int(np.clip(0.5 * len(ratings) ** 0.5, 80, 2000))
    descend(loss, optimizer, steps, "LSTM", run)
    arrays = model.arrays() | {"levels": encoded.levels, "item_biases": biases}
    return arrays | _comparable(arrays, np.bincount(log.events.items, minlength=len(biases)) / len(ratings))


def _comparable(arrays: dict[str, Array], shares: Floats) -> dict[str, Array]:
    """Change the basis, keeping x_u · o_i, so that two vectors are as close as the ratings they predict."""
    outputs = arrays["item_outputs"]
    mean = shares @ outputs
    moments = (outputs.T * shares) @ outputs - (1 - OFFSET_SHARE) * np.outer(mean, mean)
    variances, axes = np.linalg.eigh(moments)
    deviations = np.sqrt(np.maximum(variances, 1e-4 * variances.max()))
    return {
        "item_outputs": (outputs @ axes / deviations).astype(np.float32),
        "linear_weights": (arrays["linear_weights"] @ axes * deviations).astype(np.float32),
    }
