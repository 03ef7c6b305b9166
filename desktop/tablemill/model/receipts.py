"""What a transformation's last good run read and wrote. Storage keeps it beside the tables, so the two always agree."""

from datetime import datetime

from msgspec import Struct

from tablemill.model.tables import Table
from tablemill.model.tracking import ModelVersion


class Seen(Struct, frozen=True, omit_defaults=True):
    """A table as a run found or left it."""

    table_id: str  # its name at the time
    identity: int
    version: int
    is_incremental: bool = False  # the run read only its new rows, or added rows to it

    @classmethod
    def of(cls, table: Table, is_incremental: bool = False) -> "Seen":
        return cls(str(table.id), table.identity, table.version, is_incremental)


class Recipe(Struct, frozen=True):
    """Digests of the pieces of a definition, which tell what kind of edit was made."""

    code: str  # as written, with its links and placeholders
    shared: dict[str, str]  # by the id of the shared code
    macros: str = ""  # the project's own, if a step of it used them


class Batches(Struct, frozen=True, omit_defaults=True):
    """What is known of the rows that all its runs have left in its outputs."""

    loads: tuple[int, ...] = ()  # their numbers
    definition: str | None = None  # of the last batch that was made with the default values of the variables
    macros: str = ""
    read: tuple[Seen, ...] = ()  # the inputs of that batch
    written: tuple[Seen, ...] = ()  # and the names that its outputs had
    is_outdated: bool = False  # some were made by other code, or from rows that were since corrected
    has_history: bool = False  # some cannot be made again from today's inputs
    is_history_accepted: bool = False  # the user chose to keep those as they are
    are_repeats_new: bool = False  # the user chose that rows which come again in a replaced input are added again
    models: dict[str, ModelVersion] = {}  # that the last batch was made with, by their address


class Receipt(Struct, frozen=True, tag=True, omit_defaults=True):
    transformation_id: str
    job_id: int
    change_id: int  # in the history of Storage
    made_at: datetime
    definition: str  # a digest of all that it ran
    recipe: Recipe
    variables: dict[str, str] = {}
    read: tuple[Seen, ...] = ()
    checked: tuple[Seen, ...] = ()  # the other tables that its checks looked at
    files: tuple[int, ...] = ()  # the files in Storage that its mappings covered
    written: tuple[Seen, ...] = ()
    batches: Batches = Batches()
    reads_only_mappings: bool = False  # its SQL names no table of Storage, and depends on neither clock nor chance
    models_read: dict[str, ModelVersion] = {}  # from MLflow, by their address
    models_registered: tuple[ModelVersion, ...] = ()
