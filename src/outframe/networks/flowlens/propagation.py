"""Flow-guided deformable propagation of features between the local frames."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from outframe.networks.flowlens.ablations import FlowAlignment
from outframe.networks.layers import Conv, each_frame
from outframe.networks.sampling import deformed_conv, warp

_SLOPE = 0.1
_LARGEST_OFFSET = 10  # in cells, beyond the flow


class DeformableAlignment(nn.Module):
    """Aligns the last one or two results to a frame: along the flow, plus learned offsets."""

    def __init__(self, channels: int, groups: int) -> None:
        super().__init__()
        self.groups = groups
        self.offsets = nn.Sequential(
            Conv(3 * channels + 4, channels, slope=_SLOPE),
            Conv(channels, channels, slope=_SLOPE),
            Conv(channels, channels, slope=_SLOPE),
            Conv(channels, 27 * groups, slope=1),
        )
        self.deformed = nn.Conv2d(2 * channels, channels, 3)

    def reset_parameters(self) -> None:
        """Start out following the flow."""
        for parameter in self.offsets[-1].parameters():
            nn.init.zeros_(parameter)
        bound = self.deformed.weight[0].numel() ** -0.5
        nn.init.uniform_(self.deformed.weight, -bound, bound)

    def forward(self, frame: Tensor, earlier: Sequence[Tensor], flows: Sequence[Tensor]) -> Tensor:
        """`earlier` holds the results one and two steps ago, and `flows` the way to each."""
        warped = [warp(maps, flow) for maps, flow in zip(earlier, flows, strict=True)]
        clues = [warped[0], frame, warped[1] if warped[1:] else torch.zeros_like(frame), *flows]
        clues += [torch.zeros_like(flows[0])] * (2 - len(flows))
        joined = torch.cat([clue.permute(0, 2, 3, 1).to(frame.dtype) for clue in clues], 3)
        predicted = self.offsets(joined.permute(0, 3, 1, 2)).permute(0, 2, 3, 1)

        # Half of the groups read each earlier result. With only one, the rest would read zeros.
        taps, used = 9 * self.groups, 9 * self.groups * len(earlier) // 2
        cells = predicted.shape[:3]
        learned = predicted[..., : 2 * used].float().tanh().view(*cells, len(earlier), -1, 2)
        along = torch.stack([flow.flip(1).permute(0, 2, 3, 1) for flow in flows], 3)
        offsets = torch.add(along[..., None, :], learned, alpha=_LARGEST_OFFSET)
        modulation = predicted[..., 2 * taps : 2 * taps + used].sigmoid()
        maps = torch.cat(list(earlier), 1)
        return deformed_conv(
            maps,
            offsets.view(*cells, -1, 9, 2),
            modulation.view(*cells, -1, 9),
            self.deformed.weight[:, : maps.shape[1]],
            self.deformed.bias,
        )


class Sweep(nn.Module):
    """One recurrent pass over the frames, in the order that they are given."""

    def __init__(self, channels: int, inputs: int, groups: int | None) -> None:
        super().__init__()
        self.alignment = (
            DeformableAlignment(channels, groups) if groups else FlowAlignment(channels)
        )
        self.refine = nn.Sequential(
            Conv((inputs + 1) * channels, channels, slope=_SLOPE), Conv(channels, channels, slope=1)
        )

    def forward(self, steps: Sequence[Sequence[Tensor]], flows: Sequence[Tensor]) -> list[Tensor]:
        """A step holds a frame's features, then any other inputs. `flows[i]` leads to step i."""
        results: list[Tensor] = []
        for index, inputs in enumerate(steps):
            if index == 0:
                aligned = torch.zeros_like(inputs[0])
            else:
                ways = [flows[index - 1]]
                if index > 1:
                    ways.append(ways[0] + warp(flows[index - 2], ways[0]))
                aligned = self.alignment(inputs[0], results[:-3:-1], ways)
            results.append(aligned + self.refine(torch.cat([*inputs, aligned], 1)))
        return results


class FeaturePropagation(nn.Module):
    """A sweep from the last frame to the first, and one back that also sees its results."""

    def __init__(self, channels: int, groups: int | None) -> None:
        """`groups` are those of the deformable convolution. With None, there is none."""
        super().__init__()
        self.backward_sweep = Sweep(channels, 1, groups)
        self.forward_sweep = Sweep(channels, 2, groups)
        self.fusion = Conv(2 * channels, channels, 1, slope=1)

    def forward(self, features: Tensor, for_backward: Tensor, for_forward: Tensor) -> Tensor:
        """(B, L, C, h, w) features, with the (B, L - 1, 2, h, w) flows that guide each sweep."""
        frames = features.unbind(1)
        steps = [[frame] for frame in reversed(frames)]
        backward = self.backward_sweep(steps, for_backward.unbind(1)[::-1])[::-1]
        forward = self.forward_sweep(
            list(zip(frames, backward, strict=True)), for_forward.unbind(1)
        )
        pairs = [
            torch.cat(pair, 1).permute(0, 2, 3, 1) for pair in zip(backward, forward, strict=True)
        ]
        return features + each_frame(self.fusion, torch.stack(pairs, 1).permute(0, 1, 4, 2, 3))
