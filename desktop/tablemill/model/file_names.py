"""Which names are one file on the disks of macOS and Windows, and which cannot name a file on Windows."""

import re
import unicodedata

from tablemill.model import computer
from tablemill.model.errors import InvalidInput

_DEVICE = re.compile(r"(con|prn|aux|nul|conin\$|conout\$|(com|lpt)[0-9¹²³]) *(\..*)?", re.IGNORECASE | re.DOTALL)
NOT_IN_NAMES = re.compile(r'[<>:"/\\|?*\x00-\x1f]')


def composed(name: str) -> str:
    """With each accent in one character, as it is typed. macOS often stores the letter and its accent apart."""
    return unicodedata.normalize("NFC", name)


def folded(name: str) -> str:
    """The same for names that differ only in letter case, or in how their accents are stored."""
    return composed(composed(name).casefold())


def is_device(name: str) -> bool:
    """Windows takes such a name for a device, whatever its extension."""
    return bool(_DEVICE.fullmatch(name))


def check_name_for_disk(name: str) -> None:
    """Refuses a name under which this system would write to a device, a hidden stream or another file."""
    if not computer.IS_WINDOWS:
        return
    if is_device(name):
        why = f"it keeps {name.partition('.')[0].strip().upper()} for a device"
    elif found := NOT_IN_NAMES.search(name):
        why = f"a name cannot hold {found[0]!r}"
    elif name.endswith((".", " ")):
        why = "a name cannot end in a dot or a space"
    else:
        return
    raise InvalidInput(f'Windows cannot have a file named "{name}", since {why}. Choose another name.')
