"""Run a module of random kernels on a driver."""

from tests.conformance.random_kernels.block import THREADS
from tests.conformance.random_kernels.kernel import is_wide
from tests.support.kernels import BARE_VULKAN, TARGETS, Program


def targets_for(seeds):
    return [target for target in TARGETS if target != BARE_VULKAN or not any(map(is_wide, seeds))]


def wrong_seeds(module, target):
    program = Program(module.source, target)
    results = {
        name: program.run(args, block=(THREADS, 1, 1), kernel=name)
        for name, args in module.arguments().items()
    }
    return module.wrong_seeds(results)
