"""The first block of XSalsa20's key stream, which secretbox encrypts with. `cryptography` does not have this cipher.

It serves only to test whether a key fits a value. Nothing is encrypted with it.
"""

from __future__ import annotations

import struct

_CONSTANTS = struct.unpack("<4I", b"expand 32-byte k")
_COLUMNS = ((0, 4, 8, 12), (5, 9, 13, 1), (10, 14, 2, 6), (15, 3, 7, 11))
_ROWS = ((0, 1, 2, 3), (5, 6, 7, 4), (10, 11, 8, 9), (15, 12, 13, 14))
_WORD = 0xFFFFFFFF


def first_block(key: bytes, nonce: bytes) -> bytes:
    mixed = _rounds(_state(key, nonce[:16]))
    subkey = struct.pack("<8I", *(mixed[index] for index in (0, 5, 10, 15, 6, 7, 8, 9)))
    state = _state(subkey, nonce[16:] + bytes(8))
    return struct.pack("<16I", *((before + after) & _WORD for before, after in zip(state, _rounds(state))))


def _state(key: bytes, middle: bytes) -> list[int]:
    words = struct.unpack("<8I", key)
    first, second, third, fourth = _CONSTANTS
    return [first, *words[:4], second, *struct.unpack("<4I", middle), third, *words[4:], fourth]


def _rounds(state: list[int]) -> list[int]:
    words = list(state)
    for a, b, c, d in (*_COLUMNS, *_ROWS) * 10:
        for target, left, right, bits in ((b, a, d, 7), (c, b, a, 9), (d, c, b, 13), (a, d, c, 18)):
            total = (words[left] + words[right]) & _WORD
            words[target] ^= (total << bits | total >> (32 - bits)) & _WORD
    return words
