import datetime

from google.api import annotations_pb2 as _annotations_pb2
from google.protobuf import duration_pb2 as _duration_pb2
from google.protobuf import timestamp_pb2 as _timestamp_pb2
from unskew.v1 import hot_keys_pb2 as _hot_keys_pb2
from unskew.v1 import joins_pb2 as _joins_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Cause(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    CAUSE_UNSPECIFIED: _ClassVar[Cause]
    CAUSE_KEY_SKEW: _ClassVar[Cause]
    CAUSE_EXPLOSION: _ClassVar[Cause]
    CAUSE_SPILL: _ClassVar[Cause]
    CAUSE_INPUT_SKEW: _ClassVar[Cause]
    CAUSE_STRAGGLER: _ClassVar[Cause]

class Operator(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    OPERATOR_UNSPECIFIED: _ClassVar[Operator]
    OPERATOR_JOIN: _ClassVar[Operator]
    OPERATOR_AGGREGATE: _ClassVar[Operator]
    OPERATOR_WINDOW: _ClassVar[Operator]
    OPERATOR_WRITE: _ClassVar[Operator]
    OPERATOR_SCAN: _ClassVar[Operator]
CAUSE_UNSPECIFIED: Cause
CAUSE_KEY_SKEW: Cause
CAUSE_EXPLOSION: Cause
CAUSE_SPILL: Cause
CAUSE_INPUT_SKEW: Cause
CAUSE_STRAGGLER: Cause
OPERATOR_UNSPECIFIED: Operator
OPERATOR_JOIN: Operator
OPERATOR_AGGREGATE: Operator
OPERATOR_WINDOW: Operator
OPERATOR_WRITE: Operator
OPERATOR_SCAN: Operator

class DiagnoseApplicationRequest(_message.Message):
    __slots__ = ("log", "min_duration", "no_profile", "map_path", "top", "application_id")
    LOG_FIELD_NUMBER: _ClassVar[int]
    MIN_DURATION_FIELD_NUMBER: _ClassVar[int]
    NO_PROFILE_FIELD_NUMBER: _ClassVar[int]
    MAP_PATH_FIELD_NUMBER: _ClassVar[int]
    TOP_FIELD_NUMBER: _ClassVar[int]
    APPLICATION_ID_FIELD_NUMBER: _ClassVar[int]
    log: str
    min_duration: _duration_pb2.Duration
    no_profile: bool
    map_path: _containers.RepeatedScalarFieldContainer[str]
    top: int
    application_id: str
    def __init__(self, log: _Optional[str] = ..., min_duration: _Optional[_Union[datetime.timedelta, _duration_pb2.Duration, _Mapping]] = ..., no_profile: _Optional[bool] = ..., map_path: _Optional[_Iterable[str]] = ..., top: _Optional[int] = ..., application_id: _Optional[str] = ...) -> None: ...

class DiagnoseUploadRequest(_message.Message):
    __slots__ = ("options", "data")
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    options: DiagnoseApplicationRequest
    data: bytes
    def __init__(self, options: _Optional[_Union[DiagnoseApplicationRequest, _Mapping]] = ..., data: _Optional[bytes] = ...) -> None: ...

class Diagnosis(_message.Message):
    __slots__ = ("summary", "application_id", "application_name", "spark_version", "complete", "task_count", "stage_count", "execution_count", "duration_seconds", "findings", "finding_count", "unchecked", "applications", "notes")
    SUMMARY_FIELD_NUMBER: _ClassVar[int]
    APPLICATION_ID_FIELD_NUMBER: _ClassVar[int]
    APPLICATION_NAME_FIELD_NUMBER: _ClassVar[int]
    SPARK_VERSION_FIELD_NUMBER: _ClassVar[int]
    COMPLETE_FIELD_NUMBER: _ClassVar[int]
    TASK_COUNT_FIELD_NUMBER: _ClassVar[int]
    STAGE_COUNT_FIELD_NUMBER: _ClassVar[int]
    EXECUTION_COUNT_FIELD_NUMBER: _ClassVar[int]
    DURATION_SECONDS_FIELD_NUMBER: _ClassVar[int]
    FINDINGS_FIELD_NUMBER: _ClassVar[int]
    FINDING_COUNT_FIELD_NUMBER: _ClassVar[int]
    UNCHECKED_FIELD_NUMBER: _ClassVar[int]
    APPLICATIONS_FIELD_NUMBER: _ClassVar[int]
    NOTES_FIELD_NUMBER: _ClassVar[int]
    summary: str
    application_id: str
    application_name: str
    spark_version: str
    complete: bool
    task_count: int
    stage_count: int
    execution_count: int
    duration_seconds: float
    findings: _containers.RepeatedCompositeFieldContainer[StageFinding]
    finding_count: int
    unchecked: _containers.RepeatedCompositeFieldContainer[StageFinding]
    applications: _containers.RepeatedCompositeFieldContainer[LoggedApplication]
    notes: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, summary: _Optional[str] = ..., application_id: _Optional[str] = ..., application_name: _Optional[str] = ..., spark_version: _Optional[str] = ..., complete: _Optional[bool] = ..., task_count: _Optional[int] = ..., stage_count: _Optional[int] = ..., execution_count: _Optional[int] = ..., duration_seconds: _Optional[float] = ..., findings: _Optional[_Iterable[_Union[StageFinding, _Mapping]]] = ..., finding_count: _Optional[int] = ..., unchecked: _Optional[_Iterable[_Union[StageFinding, _Mapping]]] = ..., applications: _Optional[_Iterable[_Union[LoggedApplication, _Mapping]]] = ..., notes: _Optional[_Iterable[str]] = ...) -> None: ...

class LoggedApplication(_message.Message):
    __slots__ = ("log", "id", "name", "spark_version", "start_time", "bytes")
    LOG_FIELD_NUMBER: _ClassVar[int]
    ID_FIELD_NUMBER: _ClassVar[int]
    NAME_FIELD_NUMBER: _ClassVar[int]
    SPARK_VERSION_FIELD_NUMBER: _ClassVar[int]
    START_TIME_FIELD_NUMBER: _ClassVar[int]
    BYTES_FIELD_NUMBER: _ClassVar[int]
    log: str
    id: str
    name: str
    spark_version: str
    start_time: _timestamp_pb2.Timestamp
    bytes: int
    def __init__(self, log: _Optional[str] = ..., id: _Optional[str] = ..., name: _Optional[str] = ..., spark_version: _Optional[str] = ..., start_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., bytes: _Optional[int] = ...) -> None: ...

class StageFinding(_message.Message):
    __slots__ = ("cause", "operator", "stage_id", "execution_id", "call_site", "recoverable_seconds", "summary", "details", "tasks", "key_columns", "sources", "filter", "join_type", "side", "aqe", "profiled", "hot_keys", "null_rows", "rows", "advice", "remedy", "remedy_code", "settings", "next_command", "next_python", "notes", "key_types")
    class SettingsEntry(_message.Message):
        __slots__ = ("key", "value")
        KEY_FIELD_NUMBER: _ClassVar[int]
        VALUE_FIELD_NUMBER: _ClassVar[int]
        key: str
        value: str
        def __init__(self, key: _Optional[str] = ..., value: _Optional[str] = ...) -> None: ...
    CAUSE_FIELD_NUMBER: _ClassVar[int]
    OPERATOR_FIELD_NUMBER: _ClassVar[int]
    STAGE_ID_FIELD_NUMBER: _ClassVar[int]
    EXECUTION_ID_FIELD_NUMBER: _ClassVar[int]
    CALL_SITE_FIELD_NUMBER: _ClassVar[int]
    RECOVERABLE_SECONDS_FIELD_NUMBER: _ClassVar[int]
    SUMMARY_FIELD_NUMBER: _ClassVar[int]
    DETAILS_FIELD_NUMBER: _ClassVar[int]
    TASKS_FIELD_NUMBER: _ClassVar[int]
    KEY_COLUMNS_FIELD_NUMBER: _ClassVar[int]
    SOURCES_FIELD_NUMBER: _ClassVar[int]
    FILTER_FIELD_NUMBER: _ClassVar[int]
    JOIN_TYPE_FIELD_NUMBER: _ClassVar[int]
    SIDE_FIELD_NUMBER: _ClassVar[int]
    AQE_FIELD_NUMBER: _ClassVar[int]
    PROFILED_FIELD_NUMBER: _ClassVar[int]
    HOT_KEYS_FIELD_NUMBER: _ClassVar[int]
    NULL_ROWS_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    ADVICE_FIELD_NUMBER: _ClassVar[int]
    REMEDY_FIELD_NUMBER: _ClassVar[int]
    REMEDY_CODE_FIELD_NUMBER: _ClassVar[int]
    SETTINGS_FIELD_NUMBER: _ClassVar[int]
    NEXT_COMMAND_FIELD_NUMBER: _ClassVar[int]
    NEXT_PYTHON_FIELD_NUMBER: _ClassVar[int]
    NOTES_FIELD_NUMBER: _ClassVar[int]
    KEY_TYPES_FIELD_NUMBER: _ClassVar[int]
    cause: Cause
    operator: Operator
    stage_id: int
    execution_id: int
    call_site: str
    recoverable_seconds: float
    summary: str
    details: _containers.RepeatedScalarFieldContainer[str]
    tasks: TaskDistribution
    key_columns: _containers.RepeatedScalarFieldContainer[str]
    sources: _containers.RepeatedScalarFieldContainer[str]
    filter: str
    join_type: str
    side: str
    aqe: _joins_pb2.AqePrediction
    profiled: bool
    hot_keys: _containers.RepeatedCompositeFieldContainer[_hot_keys_pb2.HotKey]
    null_rows: int
    rows: int
    advice: _joins_pb2.Advice
    remedy: str
    remedy_code: str
    settings: _containers.ScalarMap[str, str]
    next_command: str
    next_python: str
    notes: _containers.RepeatedScalarFieldContainer[str]
    key_types: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, cause: _Optional[_Union[Cause, str]] = ..., operator: _Optional[_Union[Operator, str]] = ..., stage_id: _Optional[int] = ..., execution_id: _Optional[int] = ..., call_site: _Optional[str] = ..., recoverable_seconds: _Optional[float] = ..., summary: _Optional[str] = ..., details: _Optional[_Iterable[str]] = ..., tasks: _Optional[_Union[TaskDistribution, _Mapping]] = ..., key_columns: _Optional[_Iterable[str]] = ..., sources: _Optional[_Iterable[str]] = ..., filter: _Optional[str] = ..., join_type: _Optional[str] = ..., side: _Optional[str] = ..., aqe: _Optional[_Union[_joins_pb2.AqePrediction, _Mapping]] = ..., profiled: _Optional[bool] = ..., hot_keys: _Optional[_Iterable[_Union[_hot_keys_pb2.HotKey, _Mapping]]] = ..., null_rows: _Optional[int] = ..., rows: _Optional[int] = ..., advice: _Optional[_Union[_joins_pb2.Advice, _Mapping]] = ..., remedy: _Optional[str] = ..., remedy_code: _Optional[str] = ..., settings: _Optional[_Mapping[str, str]] = ..., next_command: _Optional[str] = ..., next_python: _Optional[str] = ..., notes: _Optional[_Iterable[str]] = ..., key_types: _Optional[_Iterable[str]] = ...) -> None: ...

class TaskDistribution(_message.Message):
    __slots__ = ("count", "succeeded", "out_of_memory", "seconds", "slowest", "median")
    COUNT_FIELD_NUMBER: _ClassVar[int]
    SUCCEEDED_FIELD_NUMBER: _ClassVar[int]
    OUT_OF_MEMORY_FIELD_NUMBER: _ClassVar[int]
    SECONDS_FIELD_NUMBER: _ClassVar[int]
    SLOWEST_FIELD_NUMBER: _ClassVar[int]
    MEDIAN_FIELD_NUMBER: _ClassVar[int]
    count: int
    succeeded: int
    out_of_memory: int
    seconds: _containers.RepeatedScalarFieldContainer[float]
    slowest: TaskMetrics
    median: TaskMetrics
    def __init__(self, count: _Optional[int] = ..., succeeded: _Optional[int] = ..., out_of_memory: _Optional[int] = ..., seconds: _Optional[_Iterable[float]] = ..., slowest: _Optional[_Union[TaskMetrics, _Mapping]] = ..., median: _Optional[_Union[TaskMetrics, _Mapping]] = ...) -> None: ...

class TaskMetrics(_message.Message):
    __slots__ = ("seconds", "rows", "bytes", "spilled_bytes")
    SECONDS_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    BYTES_FIELD_NUMBER: _ClassVar[int]
    SPILLED_BYTES_FIELD_NUMBER: _ClassVar[int]
    seconds: float
    rows: int
    bytes: int
    spilled_bytes: int
    def __init__(self, seconds: _Optional[float] = ..., rows: _Optional[int] = ..., bytes: _Optional[int] = ..., spilled_bytes: _Optional[int] = ...) -> None: ...
