"""The digests of SHA-2. DuckDB has only that of 256 bits, so Python works the others out."""

import hashlib

from tablemill.dialects.warehouse.macros import PYTHON_FUNCTIONS, PythonFunction

SHA2_BITS = (224, 256, 384, 512)


def sha2_hex(binary: str, bits: int) -> str:
    return f"sha256({binary})" if bits == 256 else f"tm_sha2({binary}, {bits})"


def _sha2(data: bytes, bits: int) -> str:
    return hashlib.new(f"sha{bits}", data).hexdigest()


PYTHON_FUNCTIONS["tm_sha2"] = PythonFunction(_sha2, ["BLOB", "INTEGER"], "VARCHAR")
