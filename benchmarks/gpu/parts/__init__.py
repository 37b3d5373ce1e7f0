"""The parts of the report, in their order. `python -m parts NAME JOB` runs one."""

from typing import NamedTuple


class Part(NamedTuple):
    function: str  # as module.name, which takes a Job and Results
    seconds: int  # its share of the time


PARTS = {
    "machine": Part("machine.describe", 40),
    "cpp-gpu-tests": Part("suites.cpp_gpu_tests", 20),
    "torch-gpu-tests": Part("suites.torch_gpu_tests", 50),
    "simd-tests": Part("suites.simd_tests", 50),
    "cores": Part("cores.measure", 70),
    "upload": Part("upload.measure", 45),
    "feeding": Part("feeding.measure", 55),
    "training": Part("training.measure", 140),
    "seekless-run": Part("launcher.measure", 60),
}
