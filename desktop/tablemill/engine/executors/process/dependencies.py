"""Tells from a script's text whether its mappings, and the models that it names, are all that its result depends on.

The answer is yes only for a script made of parts that are listed here. A wrong no costs a run, while a wrong yes would
leave a table out of date. This guards against mistakes, not against malice: consent.py decides what may run.
"""

import ast
import builtins
import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from importlib import import_module

from tablemill.dialects.syntax.tokens import Token, TokenKind, code_tokens
from tablemill.model.languages import Language
from tablemill.model.tracking import MODEL_URI, ModelAccess
from tablemill.model.transformation import Transformation


def depends_on_mappings_alone(document: Transformation) -> bool:
    """For a resolved document in Python or R: its shared code is linked in, and its variables are filled."""
    source = _source_of(document)
    if document.language is Language.R:
        return not document.packages and _r_is_known(source)  # its packages are loaded, and can redefine any function
    return _python_is_known(source)


def model_access(document: Transformation) -> ModelAccess:
    """For a resolved document in Python."""
    return _model_access(_source_of(document))


def _source_of(document: Transformation) -> str:
    return "\n".join(code.script for _, _, code in document.enabled_codes())


def _is_in_or_out(path: str) -> bool:
    return bool(re.match(r"(\./)?(in|out)/", path)) and ".." not in path and "\\" not in path


# Python

_PURE_MODULES = frozenset(
    """__future__ base64 bisect calendar cmath collections copy csv dataclasses datetime decimal enum fractions
    functools hashlib heapq itertools json math operator re statistics string textwrap typing unicodedata""".split()
)
_PURE_POLARS = frozenset(
    """Array Binary Boolean Categorical DataFrame Date Datetime Decimal Duration Enum Expr Field Float32 Float64 Int8
    Int16 Int32 Int64 Int128 LazyFrame List Null Schema Series String Struct Time UInt8 UInt16 UInt32 UInt64 Utf8 all
    all_horizontal any any_horizontal arange business_day_count coalesce col concat concat_list concat_str corr count
    cov cum_sum date date_range date_ranges datetime datetime_range duration element exclude first fold format from_dict
    from_dicts from_epoch from_records int_range int_ranges last len lit max max_horizontal mean mean_horizontal median
    min min_horizontal n_unique nth quantile repeat selectors std struct sum sum_horizontal time var when""".split()
)
_PURE_BUILTINS = frozenset(
    """abs all any ascii bin bool bytearray bytes callable chr classmethod complex dict divmod enumerate filter float
    format frozenset hasattr hex int isinstance issubclass iter len list map max min next oct ord pow print property
    range repr reversed round set slice sorted staticmethod str sum super tuple type zip""".split()
)
# The few members of those modules, and methods of their values, that reach the clock, chance, files or any code.
_IMPURE_MEMBER = re.compile(
    r"""_.* | now | utcnow | today | astimezone | timestamp | fromtimestamp | Locale.* | samples? | shuffle | .*random.*
    | (read|scan|write|sink)_.* | sql | (de)?serialize | show_graph | tree_format | plot | style | profile | remote
    | to_(pandas|arrow|torch|jax) | attrgetter | methodcaller | get_type_hints | ForwardRef | Formatter
    | (gi|cr|ag|tb)_frame | tofile | ctypes""",
    re.VERBOSE,
)
_FORMATS = ("csv", "parquet", "json", "ndjson", "ipc")
# Each with the number of its first arguments that are paths.
_FILE_FUNCTIONS = {"open": 1, "shutil.copy": 2, "shutil.copy2": 2, "shutil.copyfile": 2, "shutil.move": 2} | {
    f"polars.{verb}_{format}": 1 for verb in ("read", "scan") for format in _FORMATS
}
_FILE_FUNCTIONS["mlflow.log_artifact"] = 1
_FILE_METHODS = {f"{verb}_{format}" for verb in ("write", "sink") for format in _FORMATS}

# Of MLflow and scikit-learn, by module. The same rows give the same model.
_PURE_LEARNING = {
    "mlflow": """end_run log_dict log_metric log_metrics log_param log_params log_text register_model set_experiment
        set_tag set_tags""",
    "mlflow.models": "infer_signature",
    "mlflow.pyfunc": "",
    "mlflow.sklearn": "",
    "sklearn": "",
    "sklearn.cluster": "",
    "sklearn.compose": "ColumnTransformer make_column_transformer",
    "sklearn.ensemble": "",
    "sklearn.impute": "SimpleImputer",
    "sklearn.linear_model": "LinearRegression PoissonRegressor",
    "sklearn.metrics": """accuracy_score confusion_matrix f1_score log_loss mean_absolute_error mean_squared_error
        mean_absolute_percentage_error precision_score r2_score recall_score roc_auc_score root_mean_squared_error""",
    "sklearn.model_selection": "",
    "sklearn.pipeline": "Pipeline make_pipeline",
    "sklearn.preprocessing": "MinMaxScaler OneHotEncoder OrdinalEncoder PolynomialFeatures StandardScaler",
    "sklearn.tree": "",
}
# These draw random numbers, so they need a number as their `random_state`.
_SEEDED = frozenset(
    f"sklearn.{name}"
    for name in """cluster.KMeans ensemble.GradientBoostingClassifier ensemble.GradientBoostingRegressor
    ensemble.HistGradientBoostingClassifier ensemble.HistGradientBoostingRegressor ensemble.RandomForestClassifier
    ensemble.RandomForestRegressor linear_model.ElasticNet linear_model.Lasso linear_model.LogisticRegression
    linear_model.Ridge model_selection.train_test_split tree.DecisionTreeClassifier
    tree.DecisionTreeRegressor""".split()
)
_LOADERS = ("mlflow.pyfunc.load_model", "mlflow.sklearn.load_model")
_CLIENT = "mlflow.MlflowClient"
# Each with the keywords that reach no other run and no file.
_PLAIN_KEYWORDS = {
    "mlflow.start_run": {"description", "nested", "run_name", "tags"},
    "mlflow.sklearn.log_model": set(
        """artifact_path input_example metadata name params pip_requirements registered_model_name
        serialization_format signature sk_model tags""".split()
    ),
}
_CHECKED_CALLS = frozenset([*_SEEDED, *_LOADERS, _CLIENT, *_PLAIN_KEYWORDS])
# Functions and methods of MLflow, each with the place and the keyword of the argument that names a model.
_READS_MODEL = {
    "load_model": (0, "model_uri"),
    "spark_udf": (1, "model_uri"),
    "download_artifacts": (0, "artifact_uri"),
}
_WRITES_MODEL = {
    "register_model": (1, "name"),
    **dict.fromkeys(
        ["create_model_version", "set_registered_model_alias", "transition_model_version_stage"], (0, "name")
    ),
}
_SEARCHES = re.compile(r"search_\w*(runs|models|versions)|get_(latest_versions|model_version\w*|registered_model)")
_LOGS = re.compile(r"autolog|(start|create)_run|log_\w+")


@lru_cache(maxsize=1024)
def _model_access(source: str) -> ModelAccess:
    try:
        return _PythonScript(ast.parse(source)).model_access()
    except (SyntaxError, ValueError, RecursionError):
        return ModelAccess()


@lru_cache(maxsize=1024)
def _python_is_known(source: str) -> bool:
    try:
        return _PythonScript(ast.parse(source)).is_known()
    except (SyntaxError, ValueError, RecursionError):
        return False


class _PythonScript:
    def __init__(self, tree: ast.Module) -> None:
        self._nodes = list(ast.walk(tree))
        self._parents = {child: node for node in self._nodes for child in ast.iter_child_nodes(node)}
        self._imports = [each for node in self._nodes for each in _imported(node)]
        bindings = Counter(name for node in self._nodes for name in _bound(node))
        self._constants = {
            target.id: node.value
            for node in self._nodes
            if isinstance(node, ast.Assign) and isinstance(node.value, ast.Constant)
            for target in node.targets
            if isinstance(target, ast.Name) and bindings[target.id] == 1
        }

    def is_known(self) -> bool:
        imported = (full_name for _, full_name in self._imports)
        checked = {*_FILE_FUNCTIONS, *_CHECKED_CALLS}
        are_listed = all(_is_module(name) or _is_pure(name) or name in checked for name in imported)
        return are_listed and all(map(self._allows, self._nodes))

    def model_access(self) -> ModelAccess:
        """It goes by the last name of each call, so it may list too much."""
        uris = dict.fromkeys(text for text in map(self._text, self._nodes) if text and MODEL_URI.fullmatch(text))
        originals = {alias: full_name.rpartition(".")[2] for alias, full_name in self._imports}
        writes, may_read_any, logs = list[str | None](), False, False
        for call in (node for node in self._nodes if isinstance(node, ast.Call)):
            name = getattr(call.func, "attr", "") or originals.get(getattr(call.func, "id", ""), "")
            writes += [self._text(each.value) for each in call.keywords if each.arg == "registered_model_name"]
            if name in _WRITES_MODEL:
                writes.append(self._text(_argument(call, *_WRITES_MODEL[name])))
            if name in _READS_MODEL:
                may_read_any |= self._text(_argument(call, *_READS_MODEL[name])) not in uris
            may_read_any |= bool(_SEARCHES.fullmatch(name))
            logs |= bool(_LOGS.fullmatch(name))
            if name == "log_model" and any(each.arg is None for each in call.keywords):
                writes.append(None)
        names = frozenset(filter(None, writes))
        return ModelAccess(tuple(uris), names, may_read_any, None in writes, logs or bool(writes))

    def _text(self, node: ast.AST | None) -> str | None:
        """Its value as text, if it is made of constants."""
        match node:
            case ast.Constant(value=str() | int() as value):
                return str(value)
            case ast.Name(id=name):
                return self._text(self._constants.get(name))
            case ast.FormattedValue(value=inner, conversion=-1, format_spec=None):
                return self._text(inner)
            case ast.JoinedStr(values=values):
                parts = list(map(self._text, values))
                return None if None in parts else "".join(filter(None, parts))
        return None

    def _allows(self, node: ast.AST) -> bool:
        match node:
            case ast.Name(id=name, ctx=ast.Load()):
                if meanings := [full_name for alias, full_name in self._imports if alias == name]:
                    return all(self._allows_use(full_name, node) for full_name in meanings)
                if name == "open":
                    return self._has_own_paths(node, 1)
                if name.startswith("__") or name in vars(builtins):
                    return name in _PURE_BUILTINS or name[0].isupper()  # those in capitals are exceptions
            case ast.Attribute(attr=name) if not self._is_of_module(node):
                if name in _FILE_METHODS:
                    return self._has_own_paths(node, 1)
                return name == "__init__" or not _IMPURE_MEMBER.fullmatch(name)
            case ast.Constant(value="random"):  # as in rank("random")
                return False
        return True

    def _allows_use(self, full_name: str, node: ast.AST) -> bool:
        """A module may only be asked for a member, since one that is passed on could be asked for anything."""
        if _is_module(full_name):
            parent = self._parents[node]
            return isinstance(parent, ast.Attribute) and self._allows_use(f"{full_name}.{parent.attr}", parent)
        if full_name in _FILE_FUNCTIONS:
            return self._has_own_paths(node, _FILE_FUNCTIONS[full_name])
        if full_name in _CHECKED_CALLS:
            call = self._parents[node]
            return isinstance(call, ast.Call) and call.func is node and self._allows_call(full_name, call)
        return _is_pure(full_name)

    def _allows_call(self, full_name: str, call: ast.Call) -> bool:
        if full_name in _SEEDED:
            return (self._text(_argument(call, len(call.args), "random_state")) or "").isdigit()
        if full_name in _LOADERS:
            return bool(MODEL_URI.fullmatch(self._text(_argument(call, 0, "model_uri")) or ""))
        if full_name == _CLIENT:
            return not (call.args or call.keywords) and all(map(self._sets_alias, self._uses_of(call)))
        most = 0 if full_name == "mlflow.start_run" else 2
        return len(call.args) <= most and all(each.arg in _PLAIN_KEYWORDS[full_name] for each in call.keywords)

    def _uses_of(self, value: ast.AST) -> list[ast.AST]:
        """The places where it is used: itself, or the name to which it is assigned."""
        match self._parents[value]:
            case ast.Assign(targets=[ast.Name() as target]):
                return [n for n in self._nodes if isinstance(n, ast.Name) and n.id == target.id and n is not target]
        return [value]

    def _sets_alias(self, client: ast.AST) -> bool:
        return getattr(self._parents[client], "attr", "") == "set_registered_model_alias"

    def _is_of_module(self, node: ast.Attribute) -> bool:
        name = node.value.id if isinstance(node.value, ast.Name) else None
        return any(alias == name and _is_module(full_name) for alias, full_name in self._imports)

    def _has_own_paths(self, function: ast.AST, count: int) -> bool:
        call = self._parents[function]
        if not isinstance(call, ast.Call) or call.func is not function or len(call.args) < count:
            return False
        paths = (self._constants.get(each.id) if isinstance(each, ast.Name) else each for each in call.args[:count])
        return all(isinstance(path, ast.Constant) and _is_in_or_out(str(path.value)) for path in paths)


def _argument(call: ast.Call, place: int, keyword: str) -> ast.expr | None:
    named = (each.value for each in call.keywords if each.arg == keyword)
    return call.args[place] if place < len(call.args) else next(named, None)


def _imported(node: ast.AST) -> Iterator[tuple[str, str]]:
    """Each name that an import gives, with the full name of what it stands for."""
    if isinstance(node, ast.Import):
        for each in node.names:
            top = each.name.partition(".")[0]
            yield each.asname or each.name, each.name
            if not each.asname:
                yield top, top
    elif isinstance(node, ast.ImportFrom):
        for each in node.names:
            yield each.asname or each.name, f"{'.' * node.level}{node.module}.{each.name}"


def _bound(node: ast.AST) -> Iterator[str]:
    """The names to which a node gives a value."""
    if isinstance(node, ast.Name) and not isinstance(node.ctx, ast.Load):
        yield node.id
    for field in ("arg", "name", "asname", "rest"):
        if not isinstance(node, ast.keyword) and isinstance(name := getattr(node, field, None), str):
            yield name


def _is_module(full_name: str) -> bool:
    return full_name in _PURE_MODULES or full_name in (*_PURE_LEARNING, "polars", "polars.selectors", "shutil")


def _is_pure(full_name: str) -> bool:
    module, _, member = full_name.rpartition(".")
    if module in _PURE_LEARNING:
        return member in _PURE_LEARNING[module].split()
    if module == "polars":
        return member in _PURE_POLARS
    if module == "polars.selectors":
        return bool(re.fullmatch(r"(?!os$|sys$)[a-z][a-z_]*", member))
    if module not in _PURE_MODULES or _IMPURE_MEMBER.fullmatch(member):
        return False
    loaded = import_module(module)
    return member in getattr(loaded, "__all__", dir(loaded))


# R

_PURE_R = frozenset(
    r"""function \ if for while in else repeat return switch stop stopifnot warning message invisible print I abs all
    any anyNA append array as.Date as.character as.data.frame as.double as.factor as.integer as.logical as.matrix
    as.numeric as.vector c cbind ceiling character coef colMeans colSums colnames complete.cases cor cov cummax cummin
    cumprod cumsum cut data.frame diff dim droplevels duplicated endsWith exp expand.grid factor fitted floor format
    formatC glm grep grepl gsub head identical ifelse integer intersect is.character is.element is.finite is.na is.null
    is.numeric isFALSE isTRUE length levels list lm log log10 log2 logical match matrix max mean median merge min
    na.omit names nchar ncol nrow numeric order paste paste0 pmax pmin predict prod prop.table quantile range rbind
    regexpr regmatches rep residuals rev round rowMeans rowSums rownames rowsum scale sd seq seq_along seq_len setNames
    setdiff sign signif sort split sprintf sqrt startsWith str strsplit sub subset substr substring sum summary t table
    tail tolower toupper transform trimws trunc union unique unlist unname var weighted.mean which which.max which.min
    with within xor xtabs""".split()
)
# The parameters, by place and name, that take a path and that take a function.
_R_PATHS = {
    **dict.fromkeys(["read.csv", "read.csv2", "read.delim", "read.table"], ((0, "file"),)),
    **dict.fromkeys(["write.csv", "write.csv2", "write.table"], ((1, "file"),)),
    "readLines": ((0, "con"),),
    "writeLines": ((1, "con"),),
    "file.copy": ((0, "from"), (1, "to")),
}
_R_FUNCTIONS = {
    **dict.fromkeys(["lapply", "sapply", "vapply"], (1, "FUN")),
    **dict.fromkeys(["aggregate", "apply", "by", "outer", "tapply"], (2, "FUN")),
    **dict.fromkeys(["Filter", "Map", "Reduce"], (0, "f")),
    "do.call": (0, "what"),
    "mapply": (0, "FUN"),
}
_R_IMPURE_VALUE = re.compile(r"\.[A-Za-z].*|Sys\..*|R\.version.*|version")


@lru_cache(maxsize=1024)
def _r_is_known(source: str) -> bool:
    tokens = code_tokens(source, Language.R)
    texts = [token.text for token in tokens]
    assigned = [(texts[at], value) for at in range(len(texts)) if (value := _assigned_value(texts, at))]
    aliases = {name for name, value in assigned if value not in ("function", "\\")}
    callable_names = _PURE_R | ({name for name, _ in assigned} - aliases)
    for at, token in enumerate(tokens):
        if token.kind is TokenKind.NAME and _R_IMPURE_VALUE.fullmatch(token.text):
            return False
        if token.text == ":" and texts[at + 1 : at + 2] == [":"] and texts[at - 1] not in ("base", "stats", "utils"):
            return False
        is_call = texts[at + 1 : at + 2] == ["("] and (token.kind is not TokenKind.SYMBOL or token.text in ")]}")
        if is_call and not _allows_r_call(tokens, at, callable_names):
            return False
        # A function of files that is not called here gets its path somewhere else.
        if not is_call and token.text in _R_PATHS:
            return False
    return True


def _assigned_value(texts: list[str], at: int) -> str | None:
    """The first token of what is assigned to the name at that place."""
    match texts[at + 1 : at + 4]:
        case ["<", "-", value] | ["=", value, *_]:
            return value
    return None


def _allows_r_call(tokens: list[Token], at: int, callable_names: frozenset[str]) -> bool:
    name, before = tokens[at].text, "".join(token.text for token in tokens[max(at - 2, 0) : at])
    if before.endswith(("$", "@")):
        return False
    arguments = _r_arguments(tokens, at + 1)
    if before == "|>":  # the pipe gives the first argument
        arguments.insert(0, [])
    if name in _R_PATHS:
        paths = (_r_argument(arguments, *parameter) for parameter in _R_PATHS[name])
        return all(len(path) == 1 and path[0][0] in "\"'" and _is_in_or_out(path[0][1:-1]) for path in paths)
    if name in _R_FUNCTIONS:
        function = _r_argument(arguments, *_R_FUNCTIONS[name])
        return function[:1] in (["function"], ["\\"]) or (len(function) == 1 and function[0] in callable_names)
    if name == "cat":
        return not any(each[:2] == ["file", "="] for each in arguments)
    return name in callable_names


def _r_arguments(tokens: list[Token], opening: int) -> list[list[str]]:
    arguments: list[list[str]] = [[]]
    depth = 0
    for token in tokens[opening + 1 :]:
        depth += (token.text in ("(", "[", "{")) - (token.text in (")", "]", "}"))
        if depth < 0:
            break
        if depth == 0 and token.text == ",":
            arguments.append([])
        else:
            arguments[-1].append(token.text)
    return arguments


def _r_argument(arguments: list[list[str]], place: int, name: str) -> list[str]:
    """The tokens of one argument, or none. R takes the start of a parameter's name for the whole."""
    named = [each for each in arguments if each[1:2] == ["="] and each[2:3] != ["="]]
    if own := [each[2:] for each in named if name.startswith(each[0])]:
        return own[0]
    unnamed = [each for each in arguments if each not in named]
    return unnamed[place] if place < len(unnamed) else []
