"""The address of a database, taken apart for a form and put together again."""

import re
from typing import NamedTuple
from urllib.parse import quote, unquote

from tablemill.model.connections import PASSWORD_IN_ADDRESS, SECRET_OPTION, System
from tablemill.model.errors import InvalidInput

_SERVER = re.compile(
    r"(?:(?P<user>[^/]*)@)?(?P<host>\[[^\]]*\]|[^/:?;]*)(?::(?P<port>[^/?;]*))?/?(?P<place>[^?;]*)(?P<options>.*)",
    re.DOTALL,
)


class AddressParts(NamedTuple):
    system: System
    host: str = ""
    port: str = ""
    user: str = ""
    place: str = ""  # the database on the server, or the path of the file
    options: str = ""  # as written, from the ? or ; on

    @classmethod
    def of(cls, url: str) -> "AddressParts | None":
        """None if the text does not begin as an address does. A password is left out."""
        try:
            system, rest = System.of(url.strip()), without_password(url)[0].partition("://")[2]
        except InvalidInput:
            return None
        if system.is_file:
            return cls(system, place=rest.removeprefix("/"))
        found = _SERVER.match(rest)
        assert found  # every part is optional
        user, place = unquote(found["user"] or ""), unquote(found["place"])
        return cls(system, found["host"], found["port"] or "", user, place, found["options"])

    @property
    def url(self) -> str:
        if self.system.is_file:
            return f"{self.system}:///{self.place}"
        user, port = f"{quote(self.user, safe='')}@" * bool(self.user), f":{self.port}" * bool(self.port)
        path = f"/{quote(self.place)}{self.options}" if self.place or self.options else ""
        return f"{self.system}://{user}{self.host}{port}{path}"


def without_password(url: str) -> tuple[str, str]:
    """Splits an address as people paste it into one that can be stored and its password, which may be empty."""
    if System.of(url := url.strip()).is_file:
        return url, ""
    if found := PASSWORD_IN_ADDRESS.match(url):
        return f"{found['user']}@{url[found.end() :]}", unquote(found["password"])
    if (found := SECRET_OPTION.search(url)) and found["name"].lower() in ("password", "passwd", "pwd", "token"):
        return (url[: found.end("before")] + url[found.end() :]).rstrip("?&;"), unquote(found["value"])
    return url, ""
