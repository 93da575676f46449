"""A DataFrame as an input: which of its columns holds what. Only its schema is read here."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from pyspark.sql import types

from rankgauge._core.errors import ConfigError, InputError, quoted
from rankgauge._match.models.model import Model
from rankgauge._read.account import Shape
from rankgauge._read.context import ReadContext, Role
from rankgauge._read.logs.sides import Parted
from rankgauge._read.tables.columns import STAND_IN, named_columns
from rankgauge._read.tables.picking.pick import Picked, pick_columns
from rankgauge._read.tables.unused import EXTRA, watched

Frame = Any  # a DataFrame of either kind: classic, or of Spark Connect
USER_TYPES = ("string", "decimal(38, 0)", "long")  # each holds the ids of those after it


@dataclass(frozen=True, eq=False)
class Input:
    """The columns to read of one DataFrame. It is pickled without the DataFrame."""

    frame: Frame
    name: str
    context: ReadContext
    picked: Picked
    kinds: Mapping[str, Any] = field(repr=False)  # the Spark type of each field
    user_type: str  # among USER_TYPES
    starts: tuple[int, ...] | None = None  # without a user column: each partition's first row
    shape: Shape = Shape("Spark table")  # noqa: RUF009 (it is frozen)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"frame": None, "kinds": {}}

    @property
    def has_lists(self) -> bool:
        return _is_list(self.kinds.get("item"))

    @property
    def has_users(self) -> bool:
        return "user" in self.picked.fields


def is_frame(source: Any) -> bool:
    return hasattr(type(source), "mapInArrow")


def table(
    frame: Frame,
    name: str,
    role: Role,
    options: Mapping[str, Any],
    others: frozenset[str] = frozenset(),
) -> Input:
    """Describe rankings, truth or train."""
    schema = _schema(frame, name)
    context = ReadContext.of(role, name, options, others=others)
    _check_columns(context, schema)
    lists = [column.name for column in schema if _is_list(column.dataType)]
    text = [column.name for column in schema if is_text(column.dataType)]
    picked = pick_columns(schema.names, context, name, lists, text)
    fields = picked.fields
    if role == "rankings" and fields["item"] in lists:  # a list is in the order given
        fields = {what: fields[what] for what in ("user", "item") if what in fields}
    elif role == "rankings" and not {"score", "rank"} & set(fields):
        raise InputError(
            f"{name} has neither a score nor a rank column, and the rows of a Spark DataFrame have "
            f"no order. Its columns are {', '.join(map(quoted, schema.names))}. Name one with "
            'columns={"score": "NAME"} or columns={"rank": "NAME"}, or give each user a list.'
        )
    unused = tuple(name for name in schema.names if name not in fields.values())
    plain = [
        name
        for name in unused
        if schema.names.count(name) == 1 and _may_be_judged(schema[name].dataType, role)
    ]
    extras = {EXTRA + name: name for name in watched(plain, fields, role, lists, lambda _: ())}
    one = _input(frame, name, context, Picked(fields | extras, picked.unused, picked.guesses))
    return replace(one, shape=Shape("Spark table", fields, unused))


def _check_columns(context: ReadContext, schema: Any) -> None:
    if context.lacks_items:
        raise ConfigError(
            'columns={"item": ""} is not for Spark: rows have no positions there. Give the DataFrame '
            "an item column, as with monotonically_increasing_id()."
        )
    records = [getattr(column.dataType, "elementType", None) for column in schema]
    names = [*schema.names, *(name for one in records for name in getattr(one, "names", ()))]
    for path in named_columns(context).values():
        if path not in names and path.partition(".")[0] in names:
            raise ConfigError(
                f"The path {quoted(path)} in columns is not for Spark. Make a column of it with "
                ".select() or .withColumn(), and name that."
            )


def _may_be_judged(kind: Any, role: Role) -> bool:
    """Whether an unused column is worth its shuffle. No rows are at hand, so its type decides."""
    kind = kind.elementType if isinstance(kind, types.ArrayType) else kind
    if isinstance(kind, types.FractionalType):
        return role == "truth"
    return is_text(kind) or isinstance(
        kind, types.IntegralType | types.BooleanType | types.DateType
    )


def ids(frame: Frame, name: str, what: str, columns: Mapping[str, str]) -> Input:
    """Describe a DataFrame that stands for a set of users or of items."""
    names = _schema(frame, name).names
    chosen = names[0] if len(names) == 1 else _named(names, name, what, columns)
    return _input(frame, name, ReadContext("train", columns), Picked({what: chosen}))


def labels(frame: Frame, name: str, truth: Input) -> Input:
    """Describe a DataFrame of users and then labels, unless the second is named as truth's user."""
    names = _schema(frame, name).names
    if len(set(names)) != 2 or len(names) != 2:
        raise InputError(
            f"{name} has the columns {', '.join(map(quoted, names))}, and must have two: the user "
            "and a label. Choose them with .select()."
        )
    user, label = names[::-1] if names[1] == truth.picked.fields.get("user") else names
    return _input(frame, name, ReadContext("train"), Picked({"user": user, "label": label}))


def collected(one: Input, field: str) -> Any:
    """Bring a column's distinct values to the driver, as an Arrow column."""
    name = one.picked.fields[field].replace("`", "``")
    return one.frame.select(f"`{name}`").distinct().toArrow().column(0)


def is_text(kind: Any) -> bool:
    return isinstance(
        kind, types.StringType | types.CharType | types.VarcharType | types.BinaryType
    )


def _is_list(kind: Any) -> bool:
    return isinstance(kind, types.ArrayType | types.MapType)


def _named(names: list[str], name: str, what: str, columns: Mapping[str, str]) -> str:
    """Pick one id column as any table's is picked, by standing in for the other one."""
    other = "item" if what == "user" else "user"
    context = ReadContext("train", {**columns, other: STAND_IN})
    return pick_columns([STAND_IN, *names], context, name).fields[what]


def _input(frame: Frame, name: str, context: ReadContext, picked: Picked) -> Input:
    kinds = {what: frame.schema[column].dataType for what, column in picked.fields.items()}
    user = kinds.get("user")
    is_long = isinstance(user, types.DecimalType) and user.precision - user.scale > 18
    user_type = USER_TYPES[0 if is_text(user) else 1 if is_long else 2]
    return Input(frame, name, context, picked, kinds, user_type)


def _schema(frame: Frame, name: str) -> Any:
    if isinstance(frame, Parted):
        raise InputError(
            f"{name} is a Split, which is not supported on Spark. Use rankgauge.evaluate, or pass "
            "truth=spark.createDataFrame(split.test) and train= likewise, as pandas or Arrow tables."
        )
    if isinstance(frame, Model):
        raise InputError(
            f"{name} is the model {frame!r}, and Spark scores lists alone. Use rankgauge.evaluate, "
            "or pass spark.createDataFrame(rankgauge.top_k(model, ...).to_pandas())."
        )
    if not is_frame(frame):
        fix = "Make one with spark.createDataFrame() or spark.read, or use rankgauge.evaluate."
        if hasattr(type(frame), "to_spark"):
            fix = "Convert it with .to_spark()."
        kind = type(frame)
        library = kind.__module__.partition(".")[0].replace("builtins", "Python")
        raise InputError(f"{name} is a {library} {kind.__name__}, not a Spark DataFrame. {fix}")
    if frame.isStreaming:
        raise InputError(f"{name} is a stream, which has no end. Evaluate inside foreachBatch.")
    return frame.schema
