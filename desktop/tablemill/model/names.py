"""How tables, buckets and transformations are named."""

import re
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import chain, count

from tablemill.model.errors import InvalidInput
from tablemill.model.file_names import is_device

MAX_NAME_LENGTH = 96
CHANGE_TIME = "_timestamp"  # the hidden column that says when a row was last written; no table may have its own
_BUCKET = re.compile(r"(?:(in|out)\.)?(?:c-)?([^\W_][\w-]*)")
_TABLE = re.compile(r"[\w-]+")
# A flat bucket is a schema, so it cannot take a name that DuckDB or a staging uses.
_RESERVED_BUCKET = re.compile(
    r"in|out|main|temp|system|memory|storage|information_schema|pg_catalog|staging_\d+", re.IGNORECASE
)


@dataclass(frozen=True, order=True)
class BucketId:
    """`in.c-cafe`, `out.c-reports` or a flat name such as `out_main`."""

    id: str

    def __post_init__(self) -> None:
        if not _BUCKET.fullmatch(self.id) or _RESERVED_BUCKET.fullmatch(self.id):
            raise InvalidInput(
                f'"{self.id}" cannot name a bucket. Write in.c-name or out.c-name, with letters, digits, _ and -.'
            )

    def __str__(self) -> str:
        return self.id

    @property
    def stage(self) -> str:
        """`in`, `out`, or empty for a flat name that begins with neither."""
        return next((stage for stage in ("in", "out") if self.id.startswith((f"{stage}.", f"{stage}_"))), "")

    @property
    def label(self) -> str:
        return re.sub(r"^(in|out)\.(c-)?", "", self.id)


@dataclass(frozen=True, order=True)
class TableId:
    bucket: BucketId
    name: str

    def __post_init__(self) -> None:
        if not _TABLE.fullmatch(self.name):
            raise InvalidInput(f'"{self.name}" cannot name a table. Use letters, digits, _ and -.')

    def __str__(self) -> str:
        return f"{self.bucket}.{self.name}"

    @classmethod
    def parse(cls, text: str) -> "TableId":
        bucket, _, name = text.rpartition(".")
        if bucket in ("", "in", "out"):
            raise InvalidInput(f'"{text}" is not a table id. Write the bucket, then the table: in.c-cafe.sales.')
        return cls(BucketId(bucket), name)

    @property
    def label(self) -> str:
        return f"{self.bucket.label}.{self.name}"


def check_length(noun: str, name: str) -> None:
    """For a new name only. One that is in Storage stays usable whatever its length, so that it can be renamed."""
    if len(name) > MAX_NAME_LENGTH:
        raise InvalidInput(
            f'The {noun} name "{name[:30]}…" has {len(name):,} characters. Shorten it to {MAX_NAME_LENGTH} or fewer.'
        )


def check_new_table(table_id: TableId, existing: Iterable[TableId] = ()) -> None:
    """Refuses a name that is too long, unless one of the `existing` tables or their buckets has it already."""
    if max(len(table_id.name), len(table_id.bucket.label)) > MAX_NAME_LENGTH:
        others = list(existing)
        if table_id.bucket.id.lower() not in (other.bucket.id.lower() for other in others):
            check_length("bucket", table_id.bucket.label)
        if table_id.name.lower() not in (other.name.lower() for other in others):
            check_length("table", table_id.name)


def match_name(wanted: str, names: Iterable[str]) -> str | None:
    """The exact name, else the only one that differs from it by case."""
    alike = [name for name in names if name.lower() == wanted.lower()]
    if wanted in alike:
        return wanted
    return alike[0] if len(alike) == 1 else None


class NameIndex:
    """`match_name` for many look-ups among many names, such as the columns of a wide table."""

    def __init__(self, names: Iterable[str]) -> None:
        self._alike: dict[str, list[str]] = {}
        for name in names:
            self._alike.setdefault(name.lower(), []).append(name)

    def match(self, wanted: str) -> str | None:
        return match_name(wanted, self._alike.get(wanted.lower(), ()))


def check_column_name(name: str, others: Iterable[str]) -> None:
    if not name.strip() or "\0" in name:
        raise InvalidInput("A column needs a name.")
    if name.lower() == CHANGE_TIME:
        raise InvalidInput(f'The column name "{name}" is reserved.')
    if name.lower() in map(str.lower, others):
        raise InvalidInput(f'There is a column "{name}" already.')


def unused_name(name: str, taken: Iterable[str], separator: str = " ", key: Callable[[str], str] = str.lower) -> str:
    """`name`, or `name 2`, `name 3` and so on when it is taken in any letter case."""
    used = set(map(key, taken))
    candidates = chain([name], (f"{name}{separator}{n}" for n in count(2)))
    return next(candidate for candidate in candidates if key(candidate) not in used)


def one_line(name: str) -> str:
    return " ".join(name.split())


def table_name_from(text: str) -> str:
    """The nearest valid table name."""
    return re.sub(r"[^\w-]+", "_", unicodedata.normalize("NFC", text)).strip("_") or "table"


def id_from_name(name: str) -> str:
    """The name in lower case with `-` for spaces, made safe as a folder name on every system."""
    slug = re.sub(r"[^\w-]+", "-", unicodedata.normalize("NFC", name).lower())[:60].strip("-")
    return f"{slug}-transformation".lstrip("-") if not slug or is_device(slug) else slug


def default_output(transformation_name: str, table: str) -> TableId:
    """Keboola's proposal for an output: `out.c-<transformation>.<table>`."""
    plain = unicodedata.normalize("NFKD", "-".join(transformation_name.split()))
    bucket = re.sub(r"[^\w-]", "", plain).lstrip("_-")[:MAX_NAME_LENGTH] or "main"
    return TableId(BucketId(f"out.c-{bucket}"), table_name_from(table))
