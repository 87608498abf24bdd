"""The Mersenne Twister's 32-bit words, with look-ahead (Matsumoto and Nishimura, 1998).

NumPy makes the words in bulk. The generator's state is never read back from NumPy: any 624 consecutive
words that start at a block boundary are the tempered state, and tempering can be undone.
"""

import numpy as np

from cvbridge.core.arrays import Floats, Ints

STATE_SIZE = 624
_WORD_MASK = 0xFFFFFFFF
_SMALLEST_UNIFORM = 0.5 * 2.328306437080797e-10

# R fills the state from the congruential generator s -> 69069 s + 1, after 51 discarded steps.
_POWERS = np.cumprod(np.full(51 + STATE_SIZE, 69069, dtype=np.uint32), dtype=np.uint32)
_OFFSETS = np.cumsum(_POWERS, dtype=np.uint32) - _POWERS + np.uint32(1)


def compute_seeded_state(seed: int) -> Ints:
    return np.asarray((_POWERS * np.uint32(seed & _WORD_MASK) + _OFFSETS)[51:], dtype=np.int64)


_TEMPERING = ((-11, _WORD_MASK), (7, 0x9D2C5680), (15, 0xEFC60000), (-18, _WORD_MASK))


def _shift_words(words: Ints, shift: int, mask: int) -> Ints:
    return (words << shift) & mask if shift > 0 else words >> -shift


def temper_state(state: Ints) -> Ints:
    for shift, mask in _TEMPERING:
        state = state ^ _shift_words(state, shift, mask)
    return state


def untemper_words(words: Ints) -> Ints:
    for shift, mask in reversed(_TEMPERING):
        target = words
        for _ in range(32 // abs(shift)):
            words = target ^ _shift_words(words, shift, mask)
    return words


def to_uniform(words: Ints) -> Floats:
    """Convert words to R's uniforms, which are never exactly 0."""
    uniforms: Floats = np.multiply(words, 2.0**-32)
    np.maximum(uniforms, _SMALLEST_UNIFORM, out=uniforms)
    return uniforms


class Twister:
    def __init__(self) -> None:
        self._generator = np.random.MT19937(0)
        self._words: Ints = np.zeros(STATE_SIZE, dtype=np.int64)
        self._position = STATE_SIZE

    def load_state(self, state: Ints, position: int) -> None:
        self._generator.state = {
            "bit_generator": "MT19937",
            "state": {"key": state.tolist(), "pos": STATE_SIZE},
        }
        self._words, self._position = temper_state(state), position

    def _get_block_start(self) -> int:
        return max(self._position - 1, 0) // STATE_SIZE * STATE_SIZE

    def get_current_block(self) -> tuple[Ints, int]:
        """Return the tempered state and R's position in it."""
        start = self._get_block_start()
        return self._words[start : start + STATE_SIZE].copy(), self._position - start

    def peek_words(self, count: int) -> Ints:
        missing_count = self._position + count - len(self._words)
        if missing_count > 0:
            start = self._get_block_start()
            new_words = self._generator.random_raw(-(-missing_count // STATE_SIZE) * STATE_SIZE).view(
                np.int64
            )
            self._words, self._position = (
                np.concatenate((self._words[start:], new_words)),
                self._position - start,
            )
        return self._words[self._position : self._position + count]

    def skip_words(self, count: int) -> None:
        """Consume `count` words that `peek_words` has returned."""
        self._position += count

    def draw_uniforms(self, count: int) -> Floats:
        words = self.peek_words(count)
        self.skip_words(count)
        return to_uniform(words)
