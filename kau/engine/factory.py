"""Selection of the device, the engine and the thread count."""

from typing import TYPE_CHECKING, Literal

from pydantic import Field

from kau.support.config import BaseConfig
from kau.support.errors import KauError
from kau.support.limits import count_available_cpus
from kau.support.process import STATE

if TYPE_CHECKING:
    from kau.backbones.base import Backbone
    from kau.engine.base import Engine


class ComputeConfig(BaseConfig):
    """The device and the engine that a model runs on."""

    device: str = Field("cpu", pattern=r"^(cpu|cuda(:\d+)?)$")
    engine: Literal["auto", "torch"] = "auto"
    """`auto` selects the fused engine on a CPU if the backbone has kernels, and the torch engine otherwise."""

    def get_checked_device(self) -> str:
        """Return `device`. Raises `KauError` if it names a GPU that torch cannot use."""
        import torch

        if self.device != "cpu" and (torch.device(self.device).index or 0) >= torch.cuda.device_count():
            raise KauError(f"device {self.device!r} is not available: torch detects no such GPU")
        return self.device

    def create_engine(self, backbone: "Backbone") -> "Engine":
        """Return the engine that `engine` and `device` select for `backbone`."""
        if self.engine == "auto" and self.device == "cpu":
            from kau.engine.fused.engine import FusedEngine, has_kernels

            if has_kernels(backbone):
                return FusedEngine(backbone)
        from kau.engine.torch.engine import TorchEngine

        return TorchEngine(backbone)


def set_threads(threads: int) -> None:
    """Set the thread count of torch and both engines to `threads`, or to the available CPUs if they are fewer.

    A forked process always uses one thread. Raises `KauError` if `threads` is less than 1.
    """
    import torch

    if threads < 1:
        raise KauError(f"threads must be at least 1, not {threads}")
    torch.set_num_threads(1 if STATE.is_forked else min(threads, count_available_cpus()))
