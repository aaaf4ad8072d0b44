"""The LSTM that turns a user's triples, in time order, into a user vector.

The paper leaves its objective open. Here it predicts some of a user's ratings from the others.
"""

import numpy as np
import torch
from torch import Tensor, nn

from kgrec.arrays import Array, Floats
from kgrec.history import Log
from kgrec.rating.sequence import USER_DAMPING, nearest_levels
from kgrec.recipes.ratings import RatingRecipe

from ..run import Run
from .data import RatingData, damped_means
from .descent import descend
from .triples import Encoded

HIDDEN_SHARE = 0.3
CUT_SHORT_SHARE = 0.3
ITEM_DAMPING = 5.0
OUTPUT_PENALTY = 10.0  # on ‖o_i‖², against the squared errors of all ratings
VECTOR_PENALTY = 0.01


class UserEncoder(nn.Module):
    rating_inputs: Tensor
    attribute_inputs: Tensor

    def __init__(self, encoded: Encoded, hidden: int, dropout: float) -> None:
        super().__init__()
        self.register_buffer("rating_inputs", encoded.rating_inputs)
        self.register_buffer("attribute_inputs", encoded.attribute_inputs)
        width = encoded.rating_inputs.shape[2] + encoded.attribute_inputs.shape[1]
        self.lstm = nn.LSTM(width, hidden, batch_first=True)
        self.dropout = nn.Dropout(dropout)
        self.linear = nn.Linear(2 * hidden, hidden)
        self.outputs = nn.Embedding(len(encoded.rating_inputs), hidden)
        nn.init.normal_(self.outputs.weight, std=0.05)
        nn.init.constant_(
            self.lstm.get_parameter("bias_hh_l0")[hidden : 2 * hidden], 1.0
        )  # start remembering

    def forward(self, items: Tensor, levels: Tensor, lengths: Tensor) -> Tensor:
        """Linear([last state ‖ mean state]) for rows padded on the right: [B, T], [B, T], [B] -> [B, H]."""
        states, _ = self.lstm(torch.cat([self.rating_inputs[items, levels], self.attribute_inputs[items]], 2))
        steps, lengths = torch.arange(items.shape[1], device=items.device), lengths[:, None]
        pooling = torch.stack([(steps == lengths - 1).float(), (steps < lengths) / lengths], dim=1)
        vectors: Tensor = self.linear(self.dropout(torch.bmm(pooling, states).flatten(1)))
        return vectors

    @torch.no_grad()
    def arrays(self) -> dict[str, Array]:
        """What `kgrec.rating.sequence` reads."""
        lstm, width = dict(self.lstm.named_parameters()), self.rating_inputs.shape[2]
        by_rating, by_attribute = lstm["weight_ih_l0"][:, :width], lstm["weight_ih_l0"][:, width:]
        tensors = {
            "rating_inputs": self.rating_inputs,
            "item_gates": self.attribute_inputs @ by_attribute.T + lstm["bias_ih_l0"] + lstm["bias_hh_l0"],
            "lstm_weights": torch.cat([by_rating, lstm["weight_hh_l0"]], dim=1),
            "linear_weights": torch.cat([self.linear.weight.T, self.linear.bias[None]]),
            "item_outputs": self.outputs.weight.detach(),
        }
        return {name: tensor.contiguous().cpu().numpy() for name, tensor in tensors.items()}


def item_biases(log: Log, ratings: Floats, item_count: int) -> Floats:
    """b_i in r_ui ≈ b_u + b_i, by alternating damped means."""
    items, of_users = log.events.items, np.zeros(log.user_count, np.float32)
    for _ in range(4):
        of_items = damped_means(items, ratings - of_users[log.users], item_count, ITEM_DAMPING)
        of_users = damped_means(log.users, ratings - of_items[items], log.user_count, USER_DAMPING)
    return of_items


def fit_lstm(
    data: RatingData, log: Log, encoded: Encoded, recipe: RatingRecipe, run: Run
) -> dict[str, Array]:
    """L = mean (r_ui − b_i − b_u − x_u · o_i)² over hidden ratings, x_u and b_u being of the visible ones."""
    ratings = data.standard(log)
    biases = item_biases(log, ratings, len(data.item_ids))
    columns = log.offsets, log.events.items, nearest_levels(encoded.levels, ratings)
    offsets, items, levels = (torch.tensor(column, device=run.device) for column in columns)
    residuals = torch.as_tensor(ratings - biases[log.events.items], device=run.device)
    model = UserEncoder(encoded, recipe.hidden, recipe.dropout).to(run.device)
    width = min(round(recipe.window / (1 - HIDDEN_SHARE)), int(np.diff(log.offsets).max()))
    batch = min(recipe.batch_size, log.user_count)

    def loss() -> Tensor:
        positions, visible, hidden = _windows(offsets, batch, width)
        lengths, errors = visible.sum(dim=1), residuals[positions]
        read = positions.gather(1, (~visible).byte().argsort(dim=1, stable=True)[:, : recipe.window])
        vectors = model(items[read], levels[read], lengths.clamp(max=recipe.window))
        user_biases = (errors * visible).sum(dim=1) / (lengths + USER_DAMPING)
        estimates = torch.bmm(model.outputs(items[positions]), vectors[:, :, None])[:, :, 0]
        squares = (errors - user_biases[:, None] - estimates).square() * hidden
        penalty = OUTPUT_PENALTY / len(residuals) * model.outputs.weight.square().sum()
        return squares.sum() / hidden.sum().clamp(min=1) + penalty + VECTOR_PENALTY * vectors.square().mean()

    kind = torch.optim.Adam if recipe.optimizer == "adam" else torch.optim.Adagrad
    steps = recipe.steps or int(np.clip(len(ratings) ** 0.5 * 0.8, 30, 2000))
    descend(loss, kind(model.parameters(), recipe.learning_rate), steps, "LSTM", run)
    return model.arrays() | {"levels": encoded.levels, "item_biases": biases}


def _windows(offsets: Tensor, batch: int, width: int) -> tuple[Tensor, Tensor, Tensor]:
    """A run of ratings for each of some users: their positions, and which are visible and hidden. [B, T]

    Ratings are hidden at random. For some users the end is hidden too, so that the past has to tell of it.
    """
    device = offsets.device
    users = torch.randint(len(offsets) - 1, (batch, 1), device=device)
    starts, sizes = offsets[users], offsets[users + 1] - offsets[users]
    skip, cut_short, cut = torch.rand(3, batch, 1, device=device)
    lengths, steps = sizes.clamp(max=width), torch.arange(width, device=device)
    positions = starts + (skip * (sizes - lengths)).round().long() + steps.minimum(lengths - 1)
    ends = torch.where(cut_short < CUT_SHORT_SHARE, (0.3 + 0.7 * cut) * lengths, lengths)
    visible = (torch.rand(batch, width, device=device) >= HIDDEN_SHARE) & (steps < ends)
    visible |= (steps == 0) & ~visible.any(dim=1, keepdim=True)
    return positions, visible, ~visible & (steps < lengths)
