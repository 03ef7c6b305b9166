"""BigQuery's hashes, encodings and URLs."""

from collections.abc import Sequence
from functools import cache
from typing import NamedTuple

from tablemill.dialects.syntax.types import BINARY, INT64, TEXT, Kind
from tablemill.dialects.warehouse.functions.hashes import sha2_hex
from tablemill.dialects.warehouse.functions.rules import Call, Topic
from tablemill.dialects.warehouse.macros import macro
from tablemill.dialects.warehouse.values import Value, bind

topic = Topic("Hashes, encodings and URLs")

_HOST = r"^(?:(?:[A-Za-z][A-Za-z0-9+.-]*:)?//)?(?:[^/?#]*@)?(\[[^/?#\]]*\]|[^/?#:]*)"

for _kind in ("text", "binary"):
    topic.define({f"{name}({_kind}) binary": f"unhex({name.lower()}($0))" for name in ("MD5", "SHA1", "SHA256")})
topic.define({"SHA512(binary) binary": f"unhex({sha2_hex('$0', 512)})"})
topic.define({"SHA512(text) binary": f"unhex({sha2_hex('encode($0)', 512)})"})
topic.define(
    {
        "TO_HEX(binary) text": "lower(hex($0))",
        "FROM_HEX(text) binary": "tm_unhex(repeat('0', length($0) % 2) || $0)",
        "TO_BASE64(binary) text": "to_base64($0)",
        "FROM_BASE64(text) binary": "from_base64($0 || repeat('=', (4 - length($0) % 4) % 4))",
        "SAFE_CONVERT_BYTES_TO_STRING(binary) text": """list_transform([$0], lambda _bytes: CASE
            WHEN TRY(decode(_bytes)) IS NOT NULL THEN TRY(decode(_bytes))
            ELSE tm_fail('Tablemill cannot repair ' || hex(_bytes) || ', which is not UTF-8.') END)[1]""",
        "GENERATE_UUID() text": "CAST(uuid() AS VARCHAR)",
        "NET.HOST(text) text": f"nullif(regexp_extract(trim($0), '{_HOST}', 1), '')",
    },
)


# FARM_FINGERPRINT is the Fingerprint64 of FarmHash, whose steps and their names this follows.
# Words have 64 bits and are held in 128. A sum may run over, and is cut back where its upper bits would matter.


_K0, _K1, _K2 = (f"{k}::UHUGEINT" for k in (0xC3A5C85C97CB3127, 0xB492B66FBE98F273, 0x9AE16A3B2F90404F))
_SEED = 81


@topic.rule("FARM_FINGERPRINT", "text|bytes")
def _fingerprint(call: Call) -> Value:
    _define()
    return Value(f"tm_fingerprint({call.typed(0, BINARY if call[0].type.kind is Kind.BINARY else TEXT).sql})", INT64)


@cache
def _define() -> None:
    backwards = r"regexp_replace(reverse(hex(x)), '(.)(.)', '\2\1', 'g')"
    unsigned = bind([backwards], lambda digits: _hash(_Input(digits)))
    macro(f"tm_fingerprint(x) AS CAST(xor(CAST({_cut(unsigned)} AS HUGEINT), {2**63}) - {2**63} AS BIGINT)")


class _Input(NamedTuple):
    digits: str  # in hexadecimal, from the last byte to the first

    @property
    def size(self) -> str:
        return f"(strlen({self.digits}) // 2)"

    @property
    def factor(self) -> str:
        return f"({_K2} + CAST(strlen({self.digits}) AS UHUGEINT))"

    def word(self, at: int | str, width: int = 8) -> str:
        """A negative number counts from the end."""
        start = f"{-2 * (at + width) + 1}" if isinstance(at, int) and at < 0 else f"-2 * ({at} + {width})"
        return f"CAST(CAST('0x' || substr({self.digits}, {start}, {2 * width}) AS UBIGINT) AS UHUGEINT)"


def _hash(s: _Input) -> str:
    size = f"CAST({s.size} AS UHUGEINT)"
    y, z = f"{s.word(0, 1)} + {s.word(f'{s.size} // 2', 1)} * 256", f"{size} + {s.word(-1, 1)} * 4"
    a, b = f"{s.word(0)} + {_K2}", s.word(-8)
    by_size = {
        0: _K2,
        3: _times(_mixed(f"xor({_times(y, _K2)}, {_times(z, _K0)})"), _K2),
        7: _pair(f"{size} + {s.word(0, 4)} * 8", s.word(-4, 4), s.factor),
        16: _pair(f"{_times(_turned(b, 37), s.factor)} + {a}", _times(f"{_turned(a, 25)} + {b}", s.factor), s.factor),
        32: _pair(*_ends(s, _K1), s.factor),
        64: _up_to_64(s),
    }
    branches = " ".join(f"WHEN {s.size} <= {most} THEN {sql}" for most, sql in by_size.items())
    return f"CASE {branches} WHEN {s.size} > 64 THEN {_long(s)} END"


def _ends(s: _Input, k: str) -> tuple[str, str]:
    return _folded(_times(s.word(0), k), s.word(8), _times(s.word(-8), s.factor), _times(s.word(-16), _K2), _K2)


def _folded(a: str, b: str, c: str, d: str, salt: str) -> tuple[str, str]:
    return f"{_turned(f'{a} + {b}', 43)} + {_turned(c, 30)} + {d}", f"{a} + {_turned(f'{b} + {salt}', 18)} + {c}"


def _up_to_64(s: _Input) -> str:
    y, other = _ends(s, _K2)
    g, h = _times(f"{y} + {s.word(-32)}", s.factor), _times(f"{_pair(y, other, s.factor)} + {s.word(-24)}", s.factor)
    return _pair(*_folded(_times(s.word(16), s.factor), s.word(24), g, h, _times(s.word(0), _K2)), s.factor)


def _long(s: _Input) -> str:
    """The state is a list of x, y, z, v and w, the last two of two words each."""

    def finish(state: str) -> str:
        x, y, z, v0, v1, w0, w1 = _words(state)
        factor = f"({_K1} + ({z} & 255) * 2)"
        w0 = f"{w0} + CAST(({s.size} - 1) % 64 AS UHUGEINT)"
        last = _round(s, [x, y, z, f"{v0} + {w0}", v1, f"{w0} + {v0} + {w0}", w1], f"{s.size} - 64", factor, 9)
        return bind([last, factor], lambda final, factor: _digest(_words(final), factor))

    y = f"{_times(f'{_SEED}::UHUGEINT', _K1)} + 113"
    z = _times(_mixed(f"{_times(y, _K2)} + 113"), _K2)
    first = f"[{_times(f'{_SEED}::UHUGEINT', _K2)} + {s.word(0)}, {y}, {z}, 0, 0, 0, 0]"
    blocks = f"list_transform(range(0, {s.size} - 64, 64), lambda block_at: [CAST(block_at AS UHUGEINT)])"
    step = _round(s, _words("farm_state"), "CAST(farm_block[1] AS BIGINT)", _K1, 1)
    return bind([f"list_reduce({blocks}, lambda farm_state, farm_block: {step}, {first})"], finish)


def _round(s: _Input, state: Sequence[str], at: str, factor: str, weight: int) -> str:
    """The state after the 64 bytes at `at`."""
    x, y, z, v0, v1, w0, w1 = state
    words = [s.word(f"{at} + {8 * n}") for n in range(8)]
    x = f"xor({_times(_turned(f'{x} + {y} + {v0} + {words[1]}', 37), factor)}, {_cut(f'{w1} * {weight}')})"
    y = f"{_times(_turned(f'{y} + {v1} + {words[6]}', 42), factor)} + ({v0}) * {weight} + {words[5]}"
    z = _times(_turned(f"{z} + {w0}", 33), factor)
    v, w = _weak(words[:4], _times(v1, factor), f"{x} + {w0}"), _weak(words[4:], f"{z} + {w1}", f"{y} + {words[2]}")
    return f"[{', '.join(map(_cut, (z, y, x, *v, *w)))}]"


def _weak(words: Sequence[str], a: str, b: str) -> tuple[str, str]:
    start = f"{a} + {words[0]}"
    total = f"{start} + {words[1]} + {words[2]}"
    return f"{total} + {words[3]}", f"{_turned(f'{b} + {start} + {words[3]}', 21)} + {_turned(total, 44)} + {start}"


def _digest(state: Sequence[str], factor: str) -> str:
    x, y, z, v0, v1, w0, w1 = state
    return _pair(f"{_pair(v0, w0, factor)} + {_times(_mixed(y), _K0)} + {z}", f"{_pair(v1, w1, factor)} + {x}", factor)


def _words(state: str) -> list[str]:
    return [f"{state}[{n}]" for n in range(1, 8)]


def _pair(u: str, v: str, factor: str) -> str:
    def build(u: str, v: str, factor: str) -> str:
        a = _mixed(_times(f"xor({u}, {v})", factor))
        return _times(_mixed(_times(f"xor({v}, {a})", factor)), factor)

    return bind([u, v, factor], build)


def _cut(x: str) -> str:
    return f"(({x}) & {2**64 - 1}::UHUGEINT)"


def _times(x: str, factor: str) -> str:
    return _cut(f"{_cut(x)} * {factor}")


def _turned(x: str, bits: int) -> str:
    """Rotated to the right: the word is written twice, and shifted."""
    return _cut(f"({_cut(x)} * {2**64 + 1}::UHUGEINT) >> {bits}")


def _mixed(x: str) -> str:
    return f"xor({_cut(x)}, {_cut(x)} >> 47)"
