"""A cell without layer norm, run by torch's built-in recurrent layer: cuDNN on a GPU."""

import torch
from torch import Tensor

from nmt.model.cells import Cell, LstmCell, RnnCell
from nmt.model.masks import by_direction, concatenate_directions


def suits_cudnn(cell: Cell) -> bool:
    """cuDNN has no layer norm, and its GRU resets after the matmul."""
    return type(cell) in (LstmCell, RnnCell) and not cell.normalised


def cudnn_scan(cell: LstmCell | RnnCell, x: Tensor, lengths: Tensor) -> Tensor:
    """An encoder cell's `forward`."""
    readings = by_direction(x, lengths, cell.directions)
    parts = zip(readings, cell.input_weight, cell.recurrent_weight, cell.gate_norm.bias, strict=True)
    return concatenate_directions(torch.stack([builtin_scan(*direction) for direction in parts]), lengths)


def builtin_scan(x: Tensor, input_weight: Tensor, recurrent_weight: Tensor, bias: Tensor) -> Tensor:
    """One direction of an LSTM (weights of 4H rows) or a tanh RNN (H rows): (T, B, I) -> (T, B, H)."""
    width = recurrent_weight.shape[1]
    lstm = len(bias) == 4 * width
    parts = [input_weight, recurrent_weight, bias, torch.zeros_like(bias)]
    if lstm:  # cuDNN has the write gate before the output gate
        parts = [torch.cat([i, f, u, o]) for i, f, o, u in (part.chunk(4) for part in parts)]
    dtype = torch.float16 if x.is_cuda and x.dtype == torch.bfloat16 else x.dtype  # it has no bf16
    flat = torch.cat([part.flatten() for part in parts]).to(dtype)  # it wants one buffer
    pieces = flat.split([part.numel() for part in parts])
    weights = [piece.view_as(part) for piece, part in zip(pieces, parts, strict=True)]
    zeros = x.new_zeros(1, x.shape[1], width, dtype=dtype)
    options = (True, 1, 0.0, torch.is_grad_enabled(), False, False)  # biases, layers, dropout, training, ...
    if lstm:
        return torch.lstm(x.to(dtype), [zeros, zeros], weights, *options)[0].to(x.dtype)
    return torch.rnn_tanh(x.to(dtype), zeros, weights, *options)[0].to(x.dtype)
