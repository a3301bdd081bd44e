"""A short identity for an image file, which survives renaming and moving."""

import hashlib
import os

_BLOCK_BYTES, _BLOCKS = 8192, 16


def fingerprint(path: str) -> str:
    """Hash of the file; of its size and evenly spread blocks if it is large, so that photos cost little."""
    with open(path, "rb", buffering=0) as file:
        size = os.fstat(file.fileno()).st_size
        digest = hashlib.sha256(str(size).encode())
        # Uncompressed formats can differ in one small patch alone, so they are read whole.
        if size <= _BLOCK_BYTES * _BLOCKS or not path.lower().endswith((".jpg", ".jpeg", ".png", ".webp", ".avif")):
            digest.update(file.readall())
        else:
            for index in range(_BLOCKS):
                file.seek((size - _BLOCK_BYTES) * index // (_BLOCKS - 1))
                digest.update(file.read(_BLOCK_BYTES))
    return digest.hexdigest()[:14]
