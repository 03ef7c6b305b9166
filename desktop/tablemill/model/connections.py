"""Connections to databases: the document that holds an address, and the systems that an address can name."""

import re
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple, Self
from urllib.parse import quote

from tablemill.model.errors import InvalidInput, TablemillError
from tablemill.model.strict import Strict

# A pasted password may hold any character. A port with a path after it is none, although an option may have an @.
PASSWORD_IN_ADDRESS = re.compile(r"(?P<user>[\w+]+://[^:/]*):(?!\d+/[^@]*\?)(?P<password>.*)@", re.DOTALL)
SECRET_OPTION = re.compile(
    r"(?P<before>[?&;])(?P<name>\w*(?:password|passwd|pwd|passphrase|token|secret)|private_key|odbc_connect"
    r"|credentials_(?:base64|info))=(?P<value>[^&;]*)[&;]?",
    re.IGNORECASE,
)
_OTHER_SCHEMES = {"postgres": "postgresql", "mariadb": "mysql", "sqlserver": "mssql", "exasol": "exa"}


class System(StrEnum):
    """The one registry of what Tablemill connects to. The value is how an address begins."""

    SQLITE = "sqlite", "SQLite", "sqlite", "", "PATH"
    DUCKDB = "duckdb", "DuckDB", "duckdb", "", "PATH"
    POSTGRESQL = "postgresql", "PostgreSQL", "postgresql+psycopg", "", "USER@HOST:5432/DATABASE"
    MYSQL = "mysql", "MySQL or MariaDB", "mysql+pymysql", "", "USER@HOST:3306/DATABASE"
    SNOWFLAKE = "snowflake", "Snowflake", "snowflake", "snowflake", "USER@ACCOUNT/DATABASE?warehouse=NAME"
    BIGQUERY = "bigquery", "BigQuery", "bigquery", "bigquery", "PROJECT/DATASET"
    REDSHIFT = "redshift", "Redshift", "redshift+redshift_connector", "redshift", "USER@HOST:5439/DATABASE"
    MSSQL = "mssql", "SQL Server or Synapse", "mssql+mssqlpython", "mssql", "USER@HOST:1433/DATABASE"
    ORACLE = "oracle", "Oracle", "oracle+oracledb", "oracle", "USER@HOST:1521/?service_name=NAME"
    EXASOL = "exa", "Exasol", "exa+websocket", "exasol", "USER@HOST:8563/SCHEMA"
    TERADATA = "teradatasql", "Teradata", "teradatasql", "teradata", "USER@HOST/?database=NAME"
    SPARK = "sc", "Spark", "", "spark", "HOST:15002"

    label: str
    driver: str  # SQLAlchemy's name for it
    extra: str  # of Tablemill's package that installs the driver, unless that is built in
    form: str  # of the rest of an address

    def __new__(cls, value: str, *facts: str) -> Self:
        system = str.__new__(cls, value)
        system._value_ = value
        system.label, system.driver, system.extra, system.form = facts
        return system

    @property
    def short_label(self) -> str:
        return self.label.partition(" or ")[0]

    @property
    def is_file(self) -> bool:
        return self.form == "PATH"

    @property
    def example(self) -> str:
        return f"{self}://{'/' * self.is_file}{self.form}"

    @classmethod
    def of(cls, url: str) -> "System":
        """The refusal does not repeat the address, which may hold a password."""
        scheme = url.partition("://")[0].partition("+")[0].lower() if "://" in url else ""
        try:
            return cls(_OTHER_SCHEMES.get(scheme, scheme))
        except ValueError:
            schemes = ", ".join(f"{system}://" for system in cls)
            raise InvalidInput(f"An address looks like {cls.POSTGRESQL.example}. It begins with {schemes}.") from None


class Connection(Strict, frozen=True, kw_only=True):
    id: str = ""
    name: str
    description: str = ""
    url: str = ""  # never with a password; the path of a file may be relative to the project

    @property
    def system(self) -> System:
        return System.of(self.url)

    @property
    def password_variable(self) -> str:
        """It follows the id, so that no rename can lead one connection's password to another."""
        return "TABLEMILL_PASSWORD_" + re.sub(r"\W", "_", self.id).upper()

    def file(self, project: Path) -> Path:
        """Where the database is, if its system keeps it in a file."""
        return project / self.url.partition(":///")[2]


class ServerTable(NamedTuple):
    """A table or view in a database."""

    schema: str
    name: str
    is_view: bool = False


class ServerError(TablemillError):
    """A database refused or failed. The message holds no password."""

    code = "server_error"


class PasswordRefused(ServerError):
    code = "password_refused"


def check_connection(connection: Connection) -> None:
    system, rest = connection.system, connection.url.partition("://")[2]
    if system.is_file:
        if not rest.startswith("/") or rest in ("/", "/:memory:"):
            raise InvalidInput(f"The address of a {system.label} file is {system.example}.")
    elif not rest.strip("/"):
        raise InvalidInput(f"The address of {system.label} is {system.example}.")
    elif PASSWORD_IN_ADDRESS.match(connection.url) or SECRET_OPTION.search(connection.url):
        raise InvalidInput(
            "The address holds a password or another secret, which must not be kept in a project. Take it out, and "
            "give it as the connection's password."
        )


def hide_password(text: str, password: str) -> str:
    for spelling in {password, quote(password, safe=""), quote(password, safe=" +")} - {""}:
        text = text.replace(spelling, "•••")
    return text
