import datetime

from google.api import annotations_pb2 as _annotations_pb2
from google.protobuf import duration_pb2 as _duration_pb2
from unskew.v1 import jobs_pb2 as _jobs_pb2
from unskew.v1 import plans_pb2 as _plans_pb2
from unskew.v1 import source_pb2 as _source_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Verdict(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    VERDICT_UNSPECIFIED: _ClassVar[Verdict]
    VERDICT_EXPLOSION: _ClassVar[Verdict]
    VERDICT_BROADCAST: _ClassVar[Verdict]
    VERDICT_NO_ACTION: _ClassVar[Verdict]
    VERDICT_MORE_PARTITIONS: _ClassVar[Verdict]
    VERDICT_SPLIT_NULLS: _ClassVar[Verdict]
    VERDICT_AQE: _ClassVar[Verdict]
    VERDICT_SPLIT_HOT_KEYS: _ClassVar[Verdict]
    VERDICT_SALT: _ClassVar[Verdict]
    VERDICT_REWRITE: _ClassVar[Verdict]
    VERDICT_NO_REMEDY: _ClassVar[Verdict]
VERDICT_UNSPECIFIED: Verdict
VERDICT_EXPLOSION: Verdict
VERDICT_BROADCAST: Verdict
VERDICT_NO_ACTION: Verdict
VERDICT_MORE_PARTITIONS: Verdict
VERDICT_SPLIT_NULLS: Verdict
VERDICT_AQE: Verdict
VERDICT_SPLIT_HOT_KEYS: Verdict
VERDICT_SALT: Verdict
VERDICT_REWRITE: Verdict
VERDICT_NO_REMEDY: Verdict

class Input(_message.Message):
    __slots__ = ("table", "options", "name", "relation", "revision", "last", "bucketed", "unstable", "scale", "salt_by", "columns", "profile", "stable", "selected_columns", "prefer_stored")
    TABLE_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    RELATION_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    LAST_FIELD_NUMBER: _ClassVar[int]
    BUCKETED_FIELD_NUMBER: _ClassVar[int]
    UNSTABLE_FIELD_NUMBER: _ClassVar[int]
    SCALE_FIELD_NUMBER: _ClassVar[int]
    SALT_BY_FIELD_NUMBER: _ClassVar[int]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    PROFILE_FIELD_NUMBER: _ClassVar[int]
    STABLE_FIELD_NUMBER: _ClassVar[int]
    SELECTED_COLUMNS_FIELD_NUMBER: _ClassVar[int]
    PREFER_STORED_FIELD_NUMBER: _ClassVar[int]
    table: str
    options: _source_pb2.ReadOptions
    name: str
    relation: str
    revision: int
    last: int
    bucketed: bool
    unstable: bool
    scale: float
    salt_by: _containers.RepeatedScalarFieldContainer[str]
    columns: _containers.RepeatedCompositeFieldContainer[InputColumn]
    profile: bytes
    stable: bool
    selected_columns: _containers.RepeatedScalarFieldContainer[str]
    prefer_stored: bool
    def __init__(self, table: _Optional[str] = ..., options: _Optional[_Union[_source_pb2.ReadOptions, _Mapping]] = ..., name: _Optional[str] = ..., relation: _Optional[str] = ..., revision: _Optional[int] = ..., last: _Optional[int] = ..., bucketed: _Optional[bool] = ..., unstable: _Optional[bool] = ..., scale: _Optional[float] = ..., salt_by: _Optional[_Iterable[str]] = ..., columns: _Optional[_Iterable[_Union[InputColumn, _Mapping]]] = ..., profile: _Optional[bytes] = ..., stable: _Optional[bool] = ..., selected_columns: _Optional[_Iterable[str]] = ..., prefer_stored: _Optional[bool] = ...) -> None: ...

class InputColumn(_message.Message):
    __slots__ = ("name", "type", "unhashable")
    NAME_FIELD_NUMBER: _ClassVar[int]
    TYPE_FIELD_NUMBER: _ClassVar[int]
    UNHASHABLE_FIELD_NUMBER: _ClassVar[int]
    name: str
    type: str
    unhashable: bool
    def __init__(self, name: _Optional[str] = ..., type: _Optional[str] = ..., unhashable: _Optional[bool] = ...) -> None: ...

class AdviseJoinRequest(_message.Message):
    __slots__ = ("left", "right", "on", "type", "strategy", "null_safe", "conf", "broadcast_limit", "then", "key_type", "serverless", "skew_hint", "aqe_settings", "max_age", "stored_only", "extra_condition", "keep_both_keys", "plan", "engine", "allow_explosion", "hot_keys_table", "only_if_skewed", "keep_column_references", "splice")
    class ConfEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    LEFT_FIELD_NUMBER: _ClassVar[int]
    RIGHT_FIELD_NUMBER: _ClassVar[int]
    ON_FIELD_NUMBER: _ClassVar[int]
    TYPE_FIELD_NUMBER: _ClassVar[int]
    STRATEGY_FIELD_NUMBER: _ClassVar[int]
    NULL_SAFE_FIELD_NUMBER: _ClassVar[int]
    CONF_FIELD_NUMBER: _ClassVar[int]
    BROADCAST_LIMIT_FIELD_NUMBER: _ClassVar[int]
    THEN_FIELD_NUMBER: _ClassVar[int]
    KEY_TYPE_FIELD_NUMBER: _ClassVar[int]
    SERVERLESS_FIELD_NUMBER: _ClassVar[int]
    SKEW_HINT_FIELD_NUMBER: _ClassVar[int]
    AQE_SETTINGS_FIELD_NUMBER: _ClassVar[int]
    MAX_AGE_FIELD_NUMBER: _ClassVar[int]
    STORED_ONLY_FIELD_NUMBER: _ClassVar[int]
    EXTRA_CONDITION_FIELD_NUMBER: _ClassVar[int]
    KEEP_BOTH_KEYS_FIELD_NUMBER: _ClassVar[int]
    PLAN_FIELD_NUMBER: _ClassVar[int]
    ENGINE_FIELD_NUMBER: _ClassVar[int]
    ALLOW_EXPLOSION_FIELD_NUMBER: _ClassVar[int]
    HOT_KEYS_TABLE_FIELD_NUMBER: _ClassVar[int]
    ONLY_IF_SKEWED_FIELD_NUMBER: _ClassVar[int]
    KEEP_COLUMN_REFERENCES_FIELD_NUMBER: _ClassVar[int]
    SPLICE_FIELD_NUMBER: _ClassVar[int]
    left: Input
    right: Input
    on: _containers.RepeatedScalarFieldContainer[str]
    type: str
    strategy: str
    null_safe: bool
    conf: _containers.ScalarMap[str, str]
    broadcast_limit: str
    then: str
    key_type: _source_pb2.KeyType
    serverless: bool
    skew_hint: bool
    aqe_settings: bool
    max_age: _duration_pb2.Duration
    stored_only: bool
    extra_condition: bool
    keep_both_keys: bool
    plan: _plans_pb2.Plan
    engine: _source_pb2.Engine
    allow_explosion: bool
    hot_keys_table: str
    only_if_skewed: bool
    keep_column_references: bool
    splice: bool
    def __init__(self, left: _Optional[_Union[Input, _Mapping]] = ..., right: _Optional[_Union[Input, _Mapping]] = ..., on: _Optional[_Iterable[str]] = ..., type: _Optional[str] = ..., strategy: _Optional[str] = ..., null_safe: _Optional[bool] = ..., conf: _Optional[_Mapping[str, str]] = ..., broadcast_limit: _Optional[str] = ..., then: _Optional[str] = ..., key_type: _Optional[_Union[_source_pb2.KeyType, str]] = ..., serverless: _Optional[bool] = ..., skew_hint: _Optional[bool] = ..., aqe_settings: _Optional[bool] = ..., max_age: _Optional[_Union[datetime.timedelta, _duration_pb2.Duration, _Mapping]] = ..., stored_only: _Optional[bool] = ..., extra_condition: _Optional[bool] = ..., keep_both_keys: _Optional[bool] = ..., plan: _Optional[_Union[_plans_pb2.Plan, _Mapping]] = ..., engine: _Optional[_Union[_source_pb2.Engine, str]] = ..., allow_explosion: _Optional[bool] = ..., hot_keys_table: _Optional[str] = ..., only_if_skewed: _Optional[bool] = ..., keep_column_references: _Optional[bool] = ..., splice: _Optional[bool] = ...) -> None: ...

class Advice(_message.Message):
    __slots__ = ("verdict", "summary", "steps", "output_rows", "heaviest_task_rows", "plan", "spark_sql", "pyspark", "inputs", "hot_keys", "exploding_keys", "partition_rows", "aqe", "settings", "skew_hint_sql", "warnings", "plan_summary", "notes", "summary_code", "coded_warnings", "headline", "plain_sql", "compared_columns")
    class SettingsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    VERDICT_FIELD_NUMBER: _ClassVar[int]
    SUMMARY_FIELD_NUMBER: _ClassVar[int]
    STEPS_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_ROWS_FIELD_NUMBER: _ClassVar[int]
    HEAVIEST_TASK_ROWS_FIELD_NUMBER: _ClassVar[int]
    PLAN_FIELD_NUMBER: _ClassVar[int]
    SPARK_SQL_FIELD_NUMBER: _ClassVar[int]
    PYSPARK_FIELD_NUMBER: _ClassVar[int]
    INPUTS_FIELD_NUMBER: _ClassVar[int]
    HOT_KEYS_FIELD_NUMBER: _ClassVar[int]
    EXPLODING_KEYS_FIELD_NUMBER: _ClassVar[int]
    PARTITION_ROWS_FIELD_NUMBER: _ClassVar[int]
    AQE_FIELD_NUMBER: _ClassVar[int]
    SETTINGS_FIELD_NUMBER: _ClassVar[int]
    SKEW_HINT_SQL_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    PLAN_SUMMARY_FIELD_NUMBER: _ClassVar[int]
    NOTES_FIELD_NUMBER: _ClassVar[int]
    SUMMARY_CODE_FIELD_NUMBER: _ClassVar[int]
    CODED_WARNINGS_FIELD_NUMBER: _ClassVar[int]
    HEADLINE_FIELD_NUMBER: _ClassVar[int]
    PLAIN_SQL_FIELD_NUMBER: _ClassVar[int]
    COMPARED_COLUMNS_FIELD_NUMBER: _ClassVar[int]
    verdict: Verdict
    summary: str
    steps: _containers.RepeatedCompositeFieldContainer[Step]
    output_rows: OutputRows
    heaviest_task_rows: BeforeAfter
    plan: _plans_pb2.Plan
    spark_sql: str
    pyspark: str
    inputs: _containers.RepeatedCompositeFieldContainer[InputFacts]
    hot_keys: _containers.RepeatedCompositeFieldContainer[JoinKey]
    exploding_keys: _containers.RepeatedCompositeFieldContainer[JoinKey]
    partition_rows: PartitionRows
    aqe: AqePrediction
    settings: _containers.ScalarMap[str, str]
    skew_hint_sql: str
    warnings: _containers.RepeatedScalarFieldContainer[str]
    plan_summary: str
    notes: _containers.RepeatedScalarFieldContainer[str]
    summary_code: str
    coded_warnings: _containers.RepeatedCompositeFieldContainer[Warning]
    headline: str
    plain_sql: str
    compared_columns: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, verdict: _Optional[_Union[Verdict, str]] = ..., summary: _Optional[str] = ..., steps: _Optional[_Iterable[_Union[Step, _Mapping]]] = ..., output_rows: _Optional[_Union[OutputRows, _Mapping]] = ..., heaviest_task_rows: _Optional[_Union[BeforeAfter, _Mapping]] = ..., plan: _Optional[_Union[_plans_pb2.Plan, _Mapping]] = ..., spark_sql: _Optional[str] = ..., pyspark: _Optional[str] = ..., inputs: _Optional[_Iterable[_Union[InputFacts, _Mapping]]] = ..., hot_keys: _Optional[_Iterable[_Union[JoinKey, _Mapping]]] = ..., exploding_keys: _Optional[_Iterable[_Union[JoinKey, _Mapping]]] = ..., partition_rows: _Optional[_Union[PartitionRows, _Mapping]] = ..., aqe: _Optional[_Union[AqePrediction, _Mapping]] = ..., settings: _Optional[_Mapping[str, str]] = ..., skew_hint_sql: _Optional[str] = ..., warnings: _Optional[_Iterable[str]] = ..., plan_summary: _Optional[str] = ..., notes: _Optional[_Iterable[str]] = ..., summary_code: _Optional[str] = ..., coded_warnings: _Optional[_Iterable[_Union[Warning, _Mapping]]] = ..., headline: _Optional[str] = ..., plain_sql: _Optional[str] = ..., compared_columns: _Optional[_Iterable[str]] = ...) -> None: ...

class Warning(_message.Message):
    __slots__ = ("code", "message")
    CODE_FIELD_NUMBER: _ClassVar[int]
    MESSAGE_FIELD_NUMBER: _ClassVar[int]
    code: str
    message: str
    def __init__(self, code: _Optional[str] = ..., message: _Optional[str] = ...) -> None: ...

class Step(_message.Message):
    __slots__ = ("verdict", "applies", "reason", "code")
    VERDICT_FIELD_NUMBER: _ClassVar[int]
    APPLIES_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    CODE_FIELD_NUMBER: _ClassVar[int]
    verdict: Verdict
    applies: bool
    reason: str
    code: str
    def __init__(self, verdict: _Optional[_Union[Verdict, str]] = ..., applies: _Optional[bool] = ..., reason: _Optional[str] = ..., code: _Optional[str] = ...) -> None: ...

class OutputRows(_message.Message):
    __slots__ = ("estimate", "min", "max", "low", "high")
    ESTIMATE_FIELD_NUMBER: _ClassVar[int]
    MIN_FIELD_NUMBER: _ClassVar[int]
    MAX_FIELD_NUMBER: _ClassVar[int]
    LOW_FIELD_NUMBER: _ClassVar[int]
    HIGH_FIELD_NUMBER: _ClassVar[int]
    estimate: int
    min: int
    max: int
    low: int
    high: int
    def __init__(self, estimate: _Optional[int] = ..., min: _Optional[int] = ..., max: _Optional[int] = ..., low: _Optional[int] = ..., high: _Optional[int] = ...) -> None: ...

class BeforeAfter(_message.Message):
    __slots__ = ("before", "after")
    BEFORE_FIELD_NUMBER: _ClassVar[int]
    AFTER_FIELD_NUMBER: _ClassVar[int]
    before: int
    after: int
    def __init__(self, before: _Optional[int] = ..., after: _Optional[int] = ...) -> None: ...

class PartitionRows(_message.Message):
    __slots__ = ("before", "after")
    BEFORE_FIELD_NUMBER: _ClassVar[int]
    AFTER_FIELD_NUMBER: _ClassVar[int]
    before: _containers.RepeatedScalarFieldContainer[int]
    after: _containers.RepeatedScalarFieldContainer[int]
    def __init__(self, before: _Optional[_Iterable[int]] = ..., after: _Optional[_Iterable[int]] = ...) -> None: ...

class InputFacts(_message.Message):
    __slots__ = ("name", "key_columns", "revision", "age", "stale", "rows", "null_rows", "distinct_keys", "bytes", "unique", "typical_key_rows", "skew_ratio", "unmatched_key_share", "unmatched_row_share", "exact_keys", "stable")
    NAME_FIELD_NUMBER: _ClassVar[int]
    KEY_COLUMNS_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    AGE_FIELD_NUMBER: _ClassVar[int]
    STALE_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    NULL_ROWS_FIELD_NUMBER: _ClassVar[int]
    DISTINCT_KEYS_FIELD_NUMBER: _ClassVar[int]
    BYTES_FIELD_NUMBER: _ClassVar[int]
    UNIQUE_FIELD_NUMBER: _ClassVar[int]
    TYPICAL_KEY_ROWS_FIELD_NUMBER: _ClassVar[int]
    SKEW_RATIO_FIELD_NUMBER: _ClassVar[int]
    UNMATCHED_KEY_SHARE_FIELD_NUMBER: _ClassVar[int]
    UNMATCHED_ROW_SHARE_FIELD_NUMBER: _ClassVar[int]
    EXACT_KEYS_FIELD_NUMBER: _ClassVar[int]
    STABLE_FIELD_NUMBER: _ClassVar[int]
    name: str
    key_columns: _containers.RepeatedScalarFieldContainer[str]
    revision: int
    age: _duration_pb2.Duration
    stale: bool
    rows: int
    null_rows: int
    distinct_keys: int
    bytes: int
    unique: str
    typical_key_rows: int
    skew_ratio: float
    unmatched_key_share: float
    unmatched_row_share: float
    exact_keys: bool
    stable: bool
    def __init__(self, name: _Optional[str] = ..., key_columns: _Optional[_Iterable[str]] = ..., revision: _Optional[int] = ..., age: _Optional[_Union[datetime.timedelta, _duration_pb2.Duration, _Mapping]] = ..., stale: _Optional[bool] = ..., rows: _Optional[int] = ..., null_rows: _Optional[int] = ..., distinct_keys: _Optional[int] = ..., bytes: _Optional[int] = ..., unique: _Optional[str] = ..., typical_key_rows: _Optional[int] = ..., skew_ratio: _Optional[float] = ..., unmatched_key_share: _Optional[float] = ..., unmatched_row_share: _Optional[float] = ..., exact_keys: _Optional[bool] = ..., stable: _Optional[bool] = ...) -> None: ...

class JoinKey(_message.Message):
    __slots__ = ("key", "has_null", "left_rows", "right_rows", "exact_partners", "output_rows", "placeholder", "salts", "split")
    KEY_FIELD_NUMBER: _ClassVar[int]
    HAS_NULL_FIELD_NUMBER: _ClassVar[int]
    LEFT_ROWS_FIELD_NUMBER: _ClassVar[int]
    RIGHT_ROWS_FIELD_NUMBER: _ClassVar[int]
    EXACT_PARTNERS_FIELD_NUMBER: _ClassVar[int]
    OUTPUT_ROWS_FIELD_NUMBER: _ClassVar[int]
    PLACEHOLDER_FIELD_NUMBER: _ClassVar[int]
    SALTS_FIELD_NUMBER: _ClassVar[int]
    SPLIT_FIELD_NUMBER: _ClassVar[int]
    key: _containers.RepeatedScalarFieldContainer[str]
    has_null: bool
    left_rows: int
    right_rows: int
    exact_partners: bool
    output_rows: int
    placeholder: bool
    salts: int
    split: bool
    def __init__(self, key: _Optional[_Iterable[str]] = ..., has_null: _Optional[bool] = ..., left_rows: _Optional[int] = ..., right_rows: _Optional[int] = ..., exact_partners: _Optional[bool] = ..., output_rows: _Optional[int] = ..., placeholder: _Optional[bool] = ..., salts: _Optional[int] = ..., split: _Optional[bool] = ...) -> None: ...

class AqePrediction(_message.Message):
    __slots__ = ("outcome", "reason", "pieces", "code")
    OUTCOME_FIELD_NUMBER: _ClassVar[int]
    REASON_FIELD_NUMBER: _ClassVar[int]
    PIECES_FIELD_NUMBER: _ClassVar[int]
    CODE_FIELD_NUMBER: _ClassVar[int]
    outcome: str
    reason: str
    pieces: int
    code: str
    def __init__(self, outcome: _Optional[str] = ..., reason: _Optional[str] = ..., pieces: _Optional[int] = ..., code: _Optional[str] = ...) -> None: ...

class AdviseGroupingRequest(_message.Message):
    __slots__ = ("input", "group_by", "window", "write_by", "agg", "value", "order_by", "conf", "max_age", "requires_columns")
    class ConfEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    INPUT_FIELD_NUMBER: _ClassVar[int]
    GROUP_BY_FIELD_NUMBER: _ClassVar[int]
    WINDOW_FIELD_NUMBER: _ClassVar[int]
    WRITE_BY_FIELD_NUMBER: _ClassVar[int]
    AGG_FIELD_NUMBER: _ClassVar[int]
    VALUE_FIELD_NUMBER: _ClassVar[int]
    ORDER_BY_FIELD_NUMBER: _ClassVar[int]
    CONF_FIELD_NUMBER: _ClassVar[int]
    MAX_AGE_FIELD_NUMBER: _ClassVar[int]
    REQUIRES_COLUMNS_FIELD_NUMBER: _ClassVar[int]
    input: Input
    group_by: _containers.RepeatedScalarFieldContainer[str]
    window: _containers.RepeatedScalarFieldContainer[str]
    write_by: _containers.RepeatedScalarFieldContainer[str]
    agg: str
    value: str
    order_by: str
    conf: _containers.ScalarMap[str, str]
    max_age: _duration_pb2.Duration
    requires_columns: bool
    def __init__(self, input: _Optional[_Union[Input, _Mapping]] = ..., group_by: _Optional[_Iterable[str]] = ..., window: _Optional[_Iterable[str]] = ..., write_by: _Optional[_Iterable[str]] = ..., agg: _Optional[str] = ..., value: _Optional[str] = ..., order_by: _Optional[str] = ..., conf: _Optional[_Mapping[str, str]] = ..., max_age: _Optional[_Union[datetime.timedelta, _duration_pb2.Duration, _Mapping]] = ..., requires_columns: _Optional[bool] = ...) -> None: ...

class RunJoinRequest(_message.Message):
    __slots__ = ("join", "out", "overwrite", "allow_explosion", "memory_limit")
    JOIN_FIELD_NUMBER: _ClassVar[int]
    OUT_FIELD_NUMBER: _ClassVar[int]
    OVERWRITE_FIELD_NUMBER: _ClassVar[int]
    ALLOW_EXPLOSION_FIELD_NUMBER: _ClassVar[int]
    MEMORY_LIMIT_FIELD_NUMBER: _ClassVar[int]
    join: AdviseJoinRequest
    out: str
    overwrite: bool
    allow_explosion: bool
    memory_limit: str
    def __init__(self, join: _Optional[_Union[AdviseJoinRequest, _Mapping]] = ..., out: _Optional[str] = ..., overwrite: _Optional[bool] = ..., allow_explosion: _Optional[bool] = ..., memory_limit: _Optional[str] = ...) -> None: ...

class JoinReport(_message.Message):
    __slots__ = ("verified", "rows", "checksum", "plan", "out", "engine", "spread", "advice", "join_time", "verify_time", "warnings", "coded_warnings")
    VERIFIED_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    CHECKSUM_FIELD_NUMBER: _ClassVar[int]
    PLAN_FIELD_NUMBER: _ClassVar[int]
    OUT_FIELD_NUMBER: _ClassVar[int]
    ENGINE_FIELD_NUMBER: _ClassVar[int]
    SPREAD_FIELD_NUMBER: _ClassVar[int]
    ADVICE_FIELD_NUMBER: _ClassVar[int]
    JOIN_TIME_FIELD_NUMBER: _ClassVar[int]
    VERIFY_TIME_FIELD_NUMBER: _ClassVar[int]
    WARNINGS_FIELD_NUMBER: _ClassVar[int]
    CODED_WARNINGS_FIELD_NUMBER: _ClassVar[int]
    verified: bool
    rows: int
    checksum: str
    plan: _plans_pb2.Plan
    out: str
    engine: str
    spread: _containers.RepeatedCompositeFieldContainer[KeySpread]
    advice: Advice
    join_time: _duration_pb2.Duration
    verify_time: _duration_pb2.Duration
    warnings: _containers.RepeatedScalarFieldContainer[str]
    coded_warnings: _containers.RepeatedCompositeFieldContainer[Warning]
    def __init__(self, verified: _Optional[bool] = ..., rows: _Optional[int] = ..., checksum: _Optional[str] = ..., plan: _Optional[_Union[_plans_pb2.Plan, _Mapping]] = ..., out: _Optional[str] = ..., engine: _Optional[str] = ..., spread: _Optional[_Iterable[_Union[KeySpread, _Mapping]]] = ..., advice: _Optional[_Union[Advice, _Mapping]] = ..., join_time: _Optional[_Union[datetime.timedelta, _duration_pb2.Duration, _Mapping]] = ..., verify_time: _Optional[_Union[datetime.timedelta, _duration_pb2.Duration, _Mapping]] = ..., warnings: _Optional[_Iterable[str]] = ..., coded_warnings: _Optional[_Iterable[_Union[Warning, _Mapping]]] = ...) -> None: ...

class KeySpread(_message.Message):
    __slots__ = ("key", "side", "rows", "salts", "salts_used", "largest_salt_rows")
    KEY_FIELD_NUMBER: _ClassVar[int]
    SIDE_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    SALTS_FIELD_NUMBER: _ClassVar[int]
    SALTS_USED_FIELD_NUMBER: _ClassVar[int]
    LARGEST_SALT_ROWS_FIELD_NUMBER: _ClassVar[int]
    key: _containers.RepeatedScalarFieldContainer[str]
    side: str
    rows: int
    salts: int
    salts_used: int
    largest_salt_rows: int
    def __init__(self, key: _Optional[_Iterable[str]] = ..., side: _Optional[str] = ..., rows: _Optional[int] = ..., salts: _Optional[int] = ..., salts_used: _Optional[int] = ..., largest_salt_rows: _Optional[int] = ...) -> None: ...
