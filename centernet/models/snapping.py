"""Moving each side of a box to where the cells along it see the object end.

A centre cell is far from a large object's outline, and places it loosely. So every cell also says, for each of the four
sides, how far off the nearest such side is and how sure it is of that. The cells along a box's side then vote.
"""

import torch
from torch import Tensor

VOTE_CHANNELS = 8
_ALONG, _ACROSS = 8, 3
_ROW_GAP, _VOTE_SPREAD = 0.06, 0.12  # in shares of the box
_OWN_WEIGHT = 7.0  # of the side where it stands, against 1 for an undecided cell
_DISCORD_PENALTY = 12.0
_GAIN, _MAX_LOGIT = 2.0, 30.0


def snapped(boxes: Tensor, image: Tensor, votes: Tensor, stride: int) -> tuple[Tensor, Tensor]:
    """`boxes` (N, 4) in input pixels, each on its `image` (N,) of `votes` (B, 8, h, w): four offsets, four logits.

    Returns the moved boxes, and (N,) in 0..1 for how many cells voted and how well they agreed.
    """
    height, width, count = *votes.shape[2:], boxes.shape[0]
    # The boxes run along the last axis, because ONNX Runtime is slow on short ones.
    sides = (boxes.T / stride).reshape(2, 2, 1, count)
    low = sides[:1]
    extent = (sides[1:] - low).clamp(min=0.1)
    one = boxes.new_ones(1, 1, 1, 1)
    last, step = torch.cat([one * width, one * height], 1) - 1, torch.cat([one, one * width], 1)

    def steps(number: int, start: float) -> Tensor:
        return torch.arange(number, device=boxes.device)[:, None] + start

    across = (sides + (extent * _ROW_GAP).clamp(min=1) * steps(_ACROSS, -(_ACROSS // 2))).floor().relu().minimum(last)
    along = (low + extent * (steps(_ALONG, 0.5) / _ALONG)).floor().relu().minimum(last)
    plane = (image * 4 + torch.arange(4, device=boxes.device).view(2, 2, 1, 1)) * (height * width)
    index = ((across * step).long() + plane)[:, :, :, None] + (along * step).long().flip(1)[:, :, None]
    offset, logit = (_GAIN * part.flatten().gather(0, index.flatten()).view_as(index) for part in votes.split(4, 1))
    moves = (offset + (across + 0.5 - sides)[:, :, :, None]).flatten(2, 3)
    distance = moves.detach() * (0.5**0.5 / (extent * _VOTE_SPREAD + 0.5))
    weights = (logit.flatten(2, 3) - distance * distance).clamp(-_MAX_LOGIT, _MAX_LOGIT).exp()
    cast, pulls = weights.sum(2), weights * moves
    total = cast + _OWN_WEIGHT
    move = pulls.sum(2) / total
    discord = ((pulls * moves).sum(2) / total - move * move).relu().sqrt() / (extent[:, :, 0] + 2)
    support = (cast / total).mean((0, 1)) * (-_DISCORD_PENALTY * discord.mean((0, 1))).exp()
    return boxes + (move * stride).view(4, count).T, support
