from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Plan(_message.Message):
    __slots__ = ("version", "strategy", "type", "on", "null_safe", "broadcast", "nulls", "hot_keys", "left_salt_by", "right_salt_by", "partitions", "repartition", "steps", "fallback_steps", "reads_twice", "extra_condition", "fallback_reads_once", "hot_keys_sql", "shuffle_hash", "distinct_right", "splice")
    VERSION_FIELD_NUMBER: _ClassVar[int]
    STRATEGY_FIELD_NUMBER: _ClassVar[int]
    TYPE_FIELD_NUMBER: _ClassVar[int]
    ON_FIELD_NUMBER: _ClassVar[int]
    NULL_SAFE_FIELD_NUMBER: _ClassVar[int]
    BROADCAST_FIELD_NUMBER: _ClassVar[int]
    NULLS_FIELD_NUMBER: _ClassVar[int]
    HOT_KEYS_FIELD_NUMBER: _ClassVar[int]
    LEFT_SALT_BY_FIELD_NUMBER: _ClassVar[int]
    RIGHT_SALT_BY_FIELD_NUMBER: _ClassVar[int]
    PARTITIONS_FIELD_NUMBER: _ClassVar[int]
    REPARTITION_FIELD_NUMBER: _ClassVar[int]
    STEPS_FIELD_NUMBER: _ClassVar[int]
    FALLBACK_STEPS_FIELD_NUMBER: _ClassVar[int]
    READS_TWICE_FIELD_NUMBER: _ClassVar[int]
    EXTRA_CONDITION_FIELD_NUMBER: _ClassVar[int]
    FALLBACK_READS_ONCE_FIELD_NUMBER: _ClassVar[int]
    HOT_KEYS_SQL_FIELD_NUMBER: _ClassVar[int]
    SHUFFLE_HASH_FIELD_NUMBER: _ClassVar[int]
    DISTINCT_RIGHT_FIELD_NUMBER: _ClassVar[int]
    SPLICE_FIELD_NUMBER: _ClassVar[int]
    version: int
    strategy: str
    type: str
    on: _containers.RepeatedCompositeFieldContainer[KeyPair]
    null_safe: bool
    broadcast: str
    nulls: str
    hot_keys: _containers.RepeatedCompositeFieldContainer[PlanKey]
    left_salt_by: _containers.RepeatedScalarFieldContainer[str]
    right_salt_by: _containers.RepeatedScalarFieldContainer[str]
    partitions: int
    repartition: bool
    steps: _containers.RepeatedCompositeFieldContainer[FrameStep]
    fallback_steps: _containers.RepeatedCompositeFieldContainer[FrameStep]
    reads_twice: _containers.RepeatedScalarFieldContainer[str]
    extra_condition: bool
    fallback_reads_once: _containers.RepeatedScalarFieldContainer[str]
    hot_keys_sql: str
    shuffle_hash: str
    distinct_right: bool
    splice: _containers.RepeatedCompositeFieldContainer[SpliceSide]
    def __init__(self, version: _Optional[int] = ..., strategy: _Optional[str] = ..., type: _Optional[str] = ..., on: _Optional[_Iterable[_Union[KeyPair, _Mapping]]] = ..., null_safe: _Optional[bool] = ..., broadcast: _Optional[str] = ..., nulls: _Optional[str] = ..., hot_keys: _Optional[_Iterable[_Union[PlanKey, _Mapping]]] = ..., left_salt_by: _Optional[_Iterable[str]] = ..., right_salt_by: _Optional[_Iterable[str]] = ..., partitions: _Optional[int] = ..., repartition: _Optional[bool] = ..., steps: _Optional[_Iterable[_Union[FrameStep, _Mapping]]] = ..., fallback_steps: _Optional[_Iterable[_Union[FrameStep, _Mapping]]] = ..., reads_twice: _Optional[_Iterable[str]] = ..., extra_condition: _Optional[bool] = ..., fallback_reads_once: _Optional[_Iterable[str]] = ..., hot_keys_sql: _Optional[str] = ..., shuffle_hash: _Optional[str] = ..., distinct_right: _Optional[bool] = ..., splice: _Optional[_Iterable[_Union[SpliceSide, _Mapping]]] = ...) -> None: ...

class SpliceSide(_message.Message):
    __slots__ = ("copy_generator", "salt", "key", "is_hot", "hot_keys")
    COPY_GENERATOR_FIELD_NUMBER: _ClassVar[int]
    SALT_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    IS_HOT_FIELD_NUMBER: _ClassVar[int]
    HOT_KEYS_FIELD_NUMBER: _ClassVar[int]
    copy_generator: str
    salt: str
    key: _containers.RepeatedScalarFieldContainer[str]
    is_hot: str
    hot_keys: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, copy_generator: _Optional[str] = ..., salt: _Optional[str] = ..., key: _Optional[_Iterable[str]] = ..., is_hot: _Optional[str] = ..., hot_keys: _Optional[_Iterable[str]] = ...) -> None: ...

class KeyPair(_message.Message):
    __slots__ = ("left", "right", "compare_as")
    LEFT_FIELD_NUMBER: _ClassVar[int]
    RIGHT_FIELD_NUMBER: _ClassVar[int]
    COMPARE_AS_FIELD_NUMBER: _ClassVar[int]
    left: KeyColumn
    right: KeyColumn
    compare_as: str
    def __init__(self, left: _Optional[_Union[KeyColumn, _Mapping]] = ..., right: _Optional[_Union[KeyColumn, _Mapping]] = ..., compare_as: _Optional[str] = ...) -> None: ...

class KeyColumn(_message.Message):
    __slots__ = ("path", "type", "expression")
    PATH_FIELD_NUMBER: _ClassVar[int]
    TYPE_FIELD_NUMBER: _ClassVar[int]
    EXPRESSION_FIELD_NUMBER: _ClassVar[int]
    path: _containers.RepeatedScalarFieldContainer[str]
    type: str
    expression: str
    def __init__(self, path: _Optional[_Iterable[str]] = ..., type: _Optional[str] = ..., expression: _Optional[str] = ...) -> None: ...

class PlanKey(_message.Message):
    __slots__ = ("key", "side", "salts", "salt_count")
    KEY_FIELD_NUMBER: _ClassVar[int]
    SIDE_FIELD_NUMBER: _ClassVar[int]
    SALTS_FIELD_NUMBER: _ClassVar[int]
    SALT_COUNT_FIELD_NUMBER: _ClassVar[int]
    key: _containers.RepeatedCompositeFieldContainer[PlanValue]
    side: str
    salts: _containers.RepeatedScalarFieldContainer[int]
    salt_count: int
    def __init__(self, key: _Optional[_Iterable[_Union[PlanValue, _Mapping]]] = ..., side: _Optional[str] = ..., salts: _Optional[_Iterable[int]] = ..., salt_count: _Optional[int] = ...) -> None: ...

class PlanValue(_message.Message):
    __slots__ = ("text", "raw", "null")
    TEXT_FIELD_NUMBER: _ClassVar[int]
    RAW_FIELD_NUMBER: _ClassVar[int]
    NULL_FIELD_NUMBER: _ClassVar[int]
    text: str
    raw: bytes
    null: bool
    def __init__(self, text: _Optional[str] = ..., raw: _Optional[bytes] = ..., null: _Optional[bool] = ...) -> None: ...

class FrameStep(_message.Message):
    __slots__ = ("name", "frame", "sql", "calls")
    NAME_FIELD_NUMBER: _ClassVar[int]
    FRAME_FIELD_NUMBER: _ClassVar[int]
    SQL_FIELD_NUMBER: _ClassVar[int]
    CALLS_FIELD_NUMBER: _ClassVar[int]
    name: str
    frame: str
    sql: str
    calls: _containers.RepeatedCompositeFieldContainer[FrameCall]
    def __init__(self, name: _Optional[str] = ..., frame: _Optional[str] = ..., sql: _Optional[str] = ..., calls: _Optional[_Iterable[_Union[FrameCall, _Mapping]]] = ...) -> None: ...

class FrameCall(_message.Message):
    __slots__ = ("where", "with_column", "join", "drop", "distinct", "union", "repartition", "hint")
    WHERE_FIELD_NUMBER: _ClassVar[int]
    WITH_COLUMN_FIELD_NUMBER: _ClassVar[int]
    JOIN_FIELD_NUMBER: _ClassVar[int]
    DROP_FIELD_NUMBER: _ClassVar[int]
    DISTINCT_FIELD_NUMBER: _ClassVar[int]
    UNION_FIELD_NUMBER: _ClassVar[int]
    REPARTITION_FIELD_NUMBER: _ClassVar[int]
    HINT_FIELD_NUMBER: _ClassVar[int]
    where: str
    with_column: FrameColumn
    join: FrameJoin
    drop: FrameList
    distinct: FrameList
    union: str
    repartition: FrameRepartition
    hint: str
    def __init__(self, where: _Optional[str] = ..., with_column: _Optional[_Union[FrameColumn, _Mapping]] = ..., join: _Optional[_Union[FrameJoin, _Mapping]] = ..., drop: _Optional[_Union[FrameList, _Mapping]] = ..., distinct: _Optional[_Union[FrameList, _Mapping]] = ..., union: _Optional[str] = ..., repartition: _Optional[_Union[FrameRepartition, _Mapping]] = ..., hint: _Optional[str] = ...) -> None: ...

class FrameColumn(_message.Message):
    __slots__ = ("name", "expression", "hashed_columns")
    NAME_FIELD_NUMBER: _ClassVar[int]
    EXPRESSION_FIELD_NUMBER: _ClassVar[int]
    HASHED_COLUMNS_FIELD_NUMBER: _ClassVar[int]
    name: str
    expression: str
    hashed_columns: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, name: _Optional[str] = ..., expression: _Optional[str] = ..., hashed_columns: _Optional[_Iterable[str]] = ...) -> None: ...

class FrameList(_message.Message):
    __slots__ = ("values",)
    VALUES_FIELD_NUMBER: _ClassVar[int]
    values: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, values: _Optional[_Iterable[str]] = ...) -> None: ...

class FrameJoin(_message.Message):
    __slots__ = ("frame", "how", "using", "on", "broadcast", "main")
    FRAME_FIELD_NUMBER: _ClassVar[int]
    HOW_FIELD_NUMBER: _ClassVar[int]
    USING_FIELD_NUMBER: _ClassVar[int]
    ON_FIELD_NUMBER: _ClassVar[int]
    BROADCAST_FIELD_NUMBER: _ClassVar[int]
    MAIN_FIELD_NUMBER: _ClassVar[int]
    frame: str
    how: str
    using: _containers.RepeatedScalarFieldContainer[str]
    on: str
    broadcast: bool
    main: bool
    def __init__(self, frame: _Optional[str] = ..., how: _Optional[str] = ..., using: _Optional[_Iterable[str]] = ..., on: _Optional[str] = ..., broadcast: _Optional[bool] = ..., main: _Optional[bool] = ...) -> None: ...

class FrameRepartition(_message.Message):
    __slots__ = ("partitions", "columns")
    PARTITIONS_FIELD_NUMBER: _ClassVar[int]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    partitions: int
    columns: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, partitions: _Optional[int] = ..., columns: _Optional[_Iterable[str]] = ...) -> None: ...
