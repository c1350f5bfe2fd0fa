"""A real GPU where there is one, and the stand-in for NVIDIA's driver that runs kernels in an emulator."""

import functools
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from program import ROOT


def has_nvrtc():
    return (Path(sys.prefix) / "lib" / "libnvrtc.so.12").exists()


def emulated(cache, **settings):
    """The environment in which qrace finds the stand-in. tests/cuda/driver.cpp lists the settings."""
    if not has_nvrtc():
        pytest.skip("NVRTC is not installed")
    folder = Path(shutil.which("qrace")).resolve().parents[1] / "lib" / "fake_gpu"
    variables = {f"FAKE_GPU_{name.upper()}": str(value) for name, value in settings.items()}
    return os.environ | variables | {"LD_LIBRARY_PATH": str(folder), "QRACE_CACHE": str(cache)}


@functools.cache
def problem_with(device):
    command = ["qrace", "plan", ROOT / "examples/quickstart.toml", "--try", "--device", device]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    return done.stderr.strip() if f"--device {device}:" in done.stderr else None


def require(device):
    if "cuda" in device and (problem := problem_with(device)):
        pytest.skip(problem)
