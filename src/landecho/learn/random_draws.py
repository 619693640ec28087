"""Random numbers inside kernels, from a state that each fit owns."""

import numpy as np

from landecho.kernel import kernel_in_place

_MULTIPLIER, _INCREMENT = np.uint64(6364136223846793005), np.uint64(1442695040888963407)  # Knuth's generator


def first_state(seed: int) -> np.ndarray:
    return np.random.SeedSequence(seed).generate_state(1, np.uint64)


@kernel_in_place
def drawn_below(limit: int, state: np.ndarray) -> int:
    state[0] = state[0] * _MULTIPLIER + _INCREMENT
    return np.int64(state[0] >> np.uint64(33)) * limit >> 31  # type: ignore[return-value]
