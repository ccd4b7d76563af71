"""The network of the default method, as it is trained. `core/methods/network/layers.py` runs what `arrays` gives."""

from __future__ import annotations

from dataclasses import asdict

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ..core.methods.network.coding import NEWEST, OUTPUT_WIDTH, OUTPUTS, TAPS, mixed
from .symmetry import feature_views, output_views
from .torch_body import tensor

_HAS_BFLOAT16 = torch.cuda.is_available() or torch.cpu._is_avx512_bf16_supported()
_ROUGH = torch.bfloat16 if _HAS_BFLOAT16 else torch.float32


def rough_product(rows: Tensor, matrices: Tensor) -> Tensor:
    """Five times as fast where the processor has bfloat16."""
    return (rows.to(_ROUGH) @ matrices.to(_ROUGH)).float()


def as_bytes(layers: dict[str, np.ndarray]) -> dict[str, np.ndarray]:
    """A network's layers as they are stored: the blocks are bytes, with a scale for each column."""
    arrays = dict(layers)
    for name in ("first", "second"):
        arrays[f"{name}_scale"] = np.abs(arrays[name]).max(-2, keepdims=True) / 127
        arrays[name] = np.round(arrays[name] / arrays[f"{name}_scale"]).astype(np.int8)
    for name in ("entry", "exit"):
        arrays[name] = arrays[name].astype(np.float16)
    return arrays


def _normalised(state: Tensor) -> Tensor:
    return state * (state.square().mean(-1, keepdim=True).mean(0) + 1e-5).rsqrt()


def _along_time(values: Tensor, taps: Tensor, dilation: int, valid: Tensor) -> Tensor:
    """Values (4, S · T, W), each channel with a filter (TAPS, 4, W) of its own added."""
    frames, reach = valid.shape[1], dilation * (TAPS // 2)
    padded = functional.pad(values.unflatten(1, valid.shape) * valid[..., None], (0, 0, reach, reach))
    for place, tap in enumerate(taps):
        values = values + (padded[:, :, place * dilation :][:, :, :frames] * tap[:, None, None]).flatten(1, 2)
    return values


class Network(nn.Module):
    """Residual blocks on the four views of `symmetry`.

    The state holds the views' sums and differences. There a linear layer that treats all views alike is four small
    ones, at a quarter of the cost. Only biases and gains tell front from behind.
    """

    def __init__(self, width: int, dilations: tuple[int, ...]) -> None:
        super().__init__()
        self.dilations, blocks = dilations, len(dilations)
        self.feature_views, self.output_views = tensor(feature_views(any(dilations))), tensor(output_views())
        inputs = self.feature_views.shape[1]
        self.entry = nn.Parameter(torch.randn(inputs, width) / (3 * inputs) ** 0.5)
        self.first = nn.Parameter(torch.randn(blocks, 4, width, width) / width**0.5)
        self.second = nn.Parameter(torch.randn(blocks, 4, width, width) * 0.1 / width**0.5)
        self.exit = nn.Parameter(torch.randn(width, OUTPUT_WIDTH) / (3 * width) ** 0.5)
        self.bias, self.gain = (nn.Parameter(torch.zeros(1 + blocks, 2, 1, width)) for _ in range(2))
        self.exit_bias = nn.Parameter(torch.zeros(OUTPUT_WIDTH))
        self.taps = nn.Parameter(torch.zeros(blocks, 2, TAPS * any(dilations), 4, width))

    def matrices(self) -> list[Tensor]:
        return [self.entry, self.first, self.second, self.exit]

    def vectors(self) -> list[Tensor]:
        return [self.bias, self.gain, self.exit_bias]

    def _layers(self) -> dict[str, Tensor]:
        """With the views folded into the entry and the exit."""
        bias, gain = self.bias.repeat_interleave(2, 1), 1 + self.gain.repeat_interleave(2, 1)
        return {
            "entry": mixed(self.feature_views @ self.entry * gain[0], torch),
            "entry_bias": mixed(bias[0], torch),
            "first": self.first,
            "second": self.second,
            "bias": bias[1:],
            "gain": gain[1:],
            "taps": self.taps,
            "exit": mixed(self.exit @ self.output_views, torch) / 4,
            "exit_bias": (self.exit_bias @ self.output_views[:2]).mean(0),
        }

    def forward(self, features: Tensor, valid: Tensor) -> Tensor:
        layers = self._layers()
        state = rough_product(features.flatten(0, 1).expand(4, -1, -1), layers["entry"]) + layers["entry_bias"]
        blocks = (layers[name] for name in ("first", "second", "bias", "gain", "taps"))
        for first, second, bias, gain, taps, dilation in zip(*blocks, self.dilations, strict=True):
            state = _along_time(state, taps[0], dilation, valid)
            hidden = _along_time(rough_product(_normalised(state), first), taps[1], dilation, valid)
            hidden = functional.silu(mixed(hidden, torch) + bias) * gain
            state = state + rough_product(mixed(hidden, torch), second)
        output = rough_product(_normalised(state), layers["exit"]).sum(0) + layers["exit_bias"]
        return output.unflatten(0, valid.shape)

    @torch.no_grad()
    def adopt(self, stills: Network) -> None:
        """Start as the network for stills, which learns poses faster since no two of its samples are alike."""
        for own, learnt in zip(self.parameters(), stills.parameters(), strict=True):
            own.zero_()[tuple(map(slice, learnt.shape))] = learnt

    @torch.no_grad()
    def continue_from(self, weights: dict[str, np.ndarray]) -> None:
        """Undoes `arrays`. If the file has other outputs, those about the ground start afresh."""
        stored = {name: tensor(weights[name]) for name in self._layers()}
        entries, exits = mixed(stored["entry"], torch), 4 * mixed(stored["exit"], torch)[0]
        from_behind = self.feature_views[2] @ entries[0]
        self.entry.copy_(entries[0])
        self.gain[0, 1, 0] = (entries[2] * from_behind).sum(0) / from_behind.square().sum(0) - 1
        self.bias[0] = mixed(stored["entry_bias"], torch)[::2]
        self.bias[1:], self.gain[1:] = stored["bias"][:, ::2], stored["gain"][:, ::2] - 1
        for name in ("first", "second", "taps"):
            getattr(self, name).copy_(stored[name])
        kept = slice(None if exits.shape == self.exit.shape else OUTPUTS["planted"].start)
        self.exit.zero_()[:, kept], self.exit_bias[kept] = exits[:, kept], stored["exit_bias"][kept]

    @torch.no_grad()
    def arrays(self) -> dict[str, np.ndarray]:
        arrays = as_bytes({name: values.detach().cpu().numpy() for name, values in self._layers().items()})
        return arrays | {
            name: np.array(each) for name, each in (asdict(NEWEST) | {"dilations": self.dilations}).items()
        }
