"""Choosing where, and in what precision, to compute."""

import ctypes
import platform

import torch

from centernet.errors import UserError

_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4


def pick_device(name: str | None = None) -> torch.device:
    """The named device, else CUDA or MPS when present."""
    if name is None:
        name = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    try:
        device = torch.device(f"cuda:{name}" if name.isdecimal() else name)
        torch.zeros(1, device=device).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise UserError(f"the device {name!r} is not available here; leave --device out, or use cpu") from error
    return device


def keep_freed_memory() -> None:
    """Have glibc reuse what a step frees. It would hand it back, and the next step would fault every page in again."""
    if platform.libc_ver()[0] == "glibc":
        for option, value in ((_M_MMAP_MAX, 0), (_M_TRIM_THRESHOLD, 2**30)):
            ctypes.CDLL(None).mallopt(option, value)


def gains_from_bfloat16(device: torch.device) -> bool:
    """Only where the hardware has instructions for it; emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
