"""The dialects that are translated. Importing this loads all of them."""

from tablemill.dialects import dialect_of
from tablemill.dialects.warehouse.dialect import WarehouseDialect
from tablemill.model.languages import Language

DIALECTS = {language: each for language in Language if isinstance(each := dialect_of(language), WarehouseDialect)}
