"""Encrypt the values that Dask stores, so that a worker's spill files never hold readable evidence.

A Dask worker under memory pressure writes task results to its local directory, and has no per-task way to prevent
that. It never writes task arguments, so the key travels only as an argument and ends with the run.

This protects spill files only. The key crosses the same connection as the data; the network needs TLS.
"""

import hashlib
import pickle
import secrets
from dataclasses import dataclass, field
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

_KEY_BYTES = 32
_NONCE_BYTES = 16


@dataclass(frozen=True, eq=False, repr=False)
class EncryptedPayload:
    """A pickled value that only its PayloadCipher can read."""

    nonce: bytes
    ciphertext: bytes

    def __sizeof__(self) -> int:
        """Return the size that Dask uses to schedule tasks near their data."""
        return len(self.ciphertext)


# A model or a multi-page file is decrypted once on each worker. The entry ends when Dask releases or spills it.
_decrypted_values: WeakKeyDictionary[EncryptedPayload, Any] = WeakKeyDictionary()


@dataclass(frozen=True, repr=False)  # Dask logs the repr of a failed task's arguments
class PayloadCipher:
    """A stream cipher whose keystream is SHAKE-256(key || nonce)."""

    key: bytes = field(default_factory=partial(secrets.token_bytes, _KEY_BYTES))

    def encrypt_value(self, value: object) -> EncryptedPayload:
        nonce = secrets.token_bytes(_NONCE_BYTES)
        return EncryptedPayload(nonce, self._apply_keystream(nonce, pickle.dumps(value)))

    def decrypt_value(self, payload: EncryptedPayload) -> Any:
        """Decrypt and unpickle `payload`, which must be trusted. The result is cached: do not modify it."""
        if payload not in _decrypted_values:
            _decrypted_values[payload] = pickle.loads(self._apply_keystream(payload.nonce, payload.ciphertext))
        return _decrypted_values[payload]

    def _apply_keystream(self, nonce: bytes, data: bytes) -> bytes:
        """XOR `data` with the keystream for `nonce`, which both encrypts and decrypts."""
        keystream = hashlib.shake_256(self.key + nonce).digest(len(data))
        return (np.frombuffer(data, np.uint8) ^ np.frombuffer(keystream, np.uint8)).tobytes()
