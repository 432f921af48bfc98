"""Chooses how a network is computed on a device."""

import torch

from nmt.config import SpeedConfig
from nmt.model.network import Network


def accelerate(network: Network, device: torch.device, speed: SpeedConfig) -> str:
    network.to(device)
    return "plain PyTorch, fp32"
