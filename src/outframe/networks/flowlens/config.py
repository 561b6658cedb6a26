"""The sizes of a FlowLens."""

from dataclasses import dataclass, replace
from typing import Any, Literal

from outframe.common.errors import InputError

WINDOWS = 4  # along each side of the token grid
FLOW_SHRINKAGE = 20  # MaskFlowNetS predicts pixels divided by this
_PIXELS_PER_TOKEN = 12


@dataclass(frozen=True)
class FlowLensConfig:
    """The defaults are the standard model's. The weights fit only one width and height."""

    width: int = 432
    height: int = 240
    channels: int = 128  # of the features; a multiple of 8
    token_width: int = 512  # a multiple of 4
    blocks: int = 9
    hidden_channels: int = 40  # of the feed-forward layers' patches; even
    decoder_width: int = 64
    deform_groups: int = 16  # even, and a divisor of twice the channels
    flow_network: Literal["maskflownet", "spynet", "none"] = "maskflownet"
    flow_width: int = 32

    # The paper's ablations.
    hub: Literal["early", "middle", "late", "all", "none"] = "early"
    cross_attention: Literal["decoupled", "vanilla", "local", "axial", "focal"] = "decoupled"
    strip_pooling: bool = True
    feed_forward: Literal["mixf3n", "f3n", "mix-ffn", "ffn"] = "mixf3n"
    deformable: bool = True

    # Where the released code departs from the paper. Its weights depend on all three.
    reversed_flow: bool = True
    shrunk_flow: bool = True
    misaligned_hub: bool = True

    def __post_init__(self) -> None:
        unit = WINDOWS * _PIXELS_PER_TOKEN
        if any(side < 0 or side % (2 * unit) != unit for side in (self.width, self.height)):
            raise InputError(
                f"FlowLens cannot be built for {self.width}x{self.height}. "
                f"Make each side an odd multiple of {unit}, such as 144, 240, 336 or 432."
            )

    @classmethod
    def small(cls, **changes: Any) -> "FlowLensConfig":
        """FlowLens-s."""
        return replace(
            cls(channels=64, token_width=256, blocks=5, flow_network="spynet"), **changes
        )

    @classmethod
    def for_grid(cls, rows: int, columns: int, **sizes: Any) -> "FlowLensConfig":
        return cls(columns * _PIXELS_PER_TOKEN, rows * _PIXELS_PER_TOKEN, **sizes)

    @property
    def hub_blocks(self) -> list[int]:
        """Which blocks have a hub."""
        one = {"early": 0, "middle": self.blocks // 2, "late": self.blocks - 1}
        return [i for i in range(self.blocks) if self.hub == "all" or i == one.get(self.hub)]

    @property
    def grid(self) -> tuple[int, int]:
        """Rows and columns of tokens."""
        return self.height // _PIXELS_PER_TOKEN, self.width // _PIXELS_PER_TOKEN

    @property
    def window(self) -> tuple[int, int]:
        """Rows and columns of tokens in one window."""
        return self.grid[0] // WINDOWS, self.grid[1] // WINDOWS
