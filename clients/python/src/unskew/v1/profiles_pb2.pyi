import datetime

from google.api import annotations_pb2 as _annotations_pb2
from google.api import httpbody_pb2 as _httpbody_pb2
from google.protobuf import duration_pb2 as _duration_pb2
from google.protobuf import struct_pb2 as _struct_pb2
from google.protobuf import timestamp_pb2 as _timestamp_pb2
from unskew.v1 import hot_keys_pb2 as _hot_keys_pb2
from unskew.v1 import jobs_pb2 as _jobs_pb2
from unskew.v1 import source_pb2 as _source_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class ChangeKind(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    CHANGE_KIND_UNSPECIFIED: _ClassVar[ChangeKind]
    CHANGE_KIND_BECAME_HOT: _ClassVar[ChangeKind]
    CHANGE_KIND_COOLED: _ClassVar[ChangeKind]
    CHANGE_KIND_MOVED: _ClassVar[ChangeKind]
CHANGE_KIND_UNSPECIFIED: ChangeKind
CHANGE_KIND_BECAME_HOT: ChangeKind
CHANGE_KIND_COOLED: ChangeKind
CHANGE_KIND_MOVED: ChangeKind

class ProfileSourceRequest(_message.Message):
    __slots__ = ("source", "table", "keys", "min_share", "part", "part_by", "key_type", "engine", "incremental", "dry_run", "request_id")
    SOURCE_FIELD_NUMBER: _ClassVar[int]
    TABLE_FIELD_NUMBER: _ClassVar[int]
    KEYS_FIELD_NUMBER: _ClassVar[int]
    MIN_SHARE_FIELD_NUMBER: _ClassVar[int]
    PART_FIELD_NUMBER: _ClassVar[int]
    PART_BY_FIELD_NUMBER: _ClassVar[int]
    KEY_TYPE_FIELD_NUMBER: _ClassVar[int]
    ENGINE_FIELD_NUMBER: _ClassVar[int]
    INCREMENTAL_FIELD_NUMBER: _ClassVar[int]
    DRY_RUN_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    source: _source_pb2.Source
    table: str
    keys: _containers.RepeatedCompositeFieldContainer[_source_pb2.Key]
    min_share: float
    part: str
    part_by: str
    key_type: _source_pb2.KeyType
    engine: _source_pb2.Engine
    incremental: bool
    dry_run: bool
    request_id: str
    def __init__(self, source: _Optional[_Union[_source_pb2.Source, _Mapping]] = ..., table: _Optional[str] = ..., keys: _Optional[_Iterable[_Union[_source_pb2.Key, _Mapping]]] = ..., min_share: _Optional[float] = ..., part: _Optional[str] = ..., part_by: _Optional[str] = ..., key_type: _Optional[_Union[_source_pb2.KeyType, str]] = ..., engine: _Optional[_Union[_source_pb2.Engine, str]] = ..., incremental: _Optional[bool] = ..., dry_run: _Optional[bool] = ..., request_id: _Optional[str] = ...) -> None: ...

class StreamRowsRequest(_message.Message):
    __slots__ = ("header", "data", "rows")
    HEADER_FIELD_NUMBER: _ClassVar[int]
    DATA_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    header: StreamHeader
    data: bytes
    rows: _containers.RepeatedCompositeFieldContainer[Row]
    def __init__(self, header: _Optional[_Union[StreamHeader, _Mapping]] = ..., data: _Optional[bytes] = ..., rows: _Optional[_Iterable[_Union[Row, _Mapping]]] = ...) -> None: ...

class StreamHeader(_message.Message):
    __slots__ = ("table", "keys", "min_share", "part", "key_type", "options", "columns", "keep", "dry_run", "request_id", "sample", "encode")
    TABLE_FIELD_NUMBER: _ClassVar[int]
    KEYS_FIELD_NUMBER: _ClassVar[int]
    MIN_SHARE_FIELD_NUMBER: _ClassVar[int]
    PART_FIELD_NUMBER: _ClassVar[int]
    KEY_TYPE_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    KEEP_FIELD_NUMBER: _ClassVar[int]
    DRY_RUN_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    SAMPLE_FIELD_NUMBER: _ClassVar[int]
    ENCODE_FIELD_NUMBER: _ClassVar[int]
    table: str
    keys: _containers.RepeatedCompositeFieldContainer[_source_pb2.Key]
    min_share: float
    part: str
    key_type: _source_pb2.KeyType
    options: _source_pb2.ReadOptions
    columns: _containers.RepeatedCompositeFieldContainer[_source_pb2.Column]
    keep: bool
    dry_run: bool
    request_id: str
    sample: bytes
    encode: bool
    def __init__(self, table: _Optional[str] = ..., keys: _Optional[_Iterable[_Union[_source_pb2.Key, _Mapping]]] = ..., min_share: _Optional[float] = ..., part: _Optional[str] = ..., key_type: _Optional[_Union[_source_pb2.KeyType, str]] = ..., options: _Optional[_Union[_source_pb2.ReadOptions, _Mapping]] = ..., columns: _Optional[_Iterable[_Union[_source_pb2.Column, _Mapping]]] = ..., keep: _Optional[bool] = ..., dry_run: _Optional[bool] = ..., request_id: _Optional[str] = ..., sample: _Optional[bytes] = ..., encode: _Optional[bool] = ...) -> None: ...

class Row(_message.Message):
    __slots__ = ("values", "weight")
    VALUES_FIELD_NUMBER: _ClassVar[int]
    WEIGHT_FIELD_NUMBER: _ClassVar[int]
    values: _containers.RepeatedCompositeFieldContainer[_struct_pb2.Value]
    weight: int
    def __init__(self, values: _Optional[_Iterable[_Union[_struct_pb2.Value, _Mapping]]] = ..., weight: _Optional[int] = ...) -> None: ...

class ProfileResponse(_message.Message):
    __slots__ = ("profiles", "notes", "files_read", "encoded")
    PROFILES_FIELD_NUMBER: _ClassVar[int]
    NOTES_FIELD_NUMBER: _ClassVar[int]
    FILES_READ_FIELD_NUMBER: _ClassVar[int]
    ENCODED_FIELD_NUMBER: _ClassVar[int]
    profiles: _containers.RepeatedCompositeFieldContainer[_hot_keys_pb2.Profile]
    notes: _containers.RepeatedScalarFieldContainer[str]
    files_read: int
    encoded: _containers.RepeatedScalarFieldContainer[bytes]
    def __init__(self, profiles: _Optional[_Iterable[_Union[_hot_keys_pb2.Profile, _Mapping]]] = ..., notes: _Optional[_Iterable[str]] = ..., files_read: _Optional[int] = ..., encoded: _Optional[_Iterable[bytes]] = ...) -> None: ...

class GetHotKeysRequest(_message.Message):
    __slots__ = ("table", "key", "min_share", "revision", "last", "max_age")
    TABLE_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    MIN_SHARE_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    LAST_FIELD_NUMBER: _ClassVar[int]
    MAX_AGE_FIELD_NUMBER: _ClassVar[int]
    table: str
    key: _containers.RepeatedScalarFieldContainer[str]
    min_share: float
    revision: int
    last: int
    max_age: _duration_pb2.Duration
    def __init__(self, table: _Optional[str] = ..., key: _Optional[_Iterable[str]] = ..., min_share: _Optional[float] = ..., revision: _Optional[int] = ..., last: _Optional[int] = ..., max_age: _Optional[_Union[datetime.timedelta, _duration_pb2.Duration, _Mapping]] = ...) -> None: ...

class WatchHotKeysRequest(_message.Message):
    __slots__ = ("table", "key", "min_share", "last", "after_revision")
    TABLE_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    MIN_SHARE_FIELD_NUMBER: _ClassVar[int]
    LAST_FIELD_NUMBER: _ClassVar[int]
    AFTER_REVISION_FIELD_NUMBER: _ClassVar[int]
    table: str
    key: _containers.RepeatedScalarFieldContainer[str]
    min_share: float
    last: int
    after_revision: int
    def __init__(self, table: _Optional[str] = ..., key: _Optional[_Iterable[str]] = ..., min_share: _Optional[float] = ..., last: _Optional[int] = ..., after_revision: _Optional[int] = ...) -> None: ...

class ExportHotKeysRequest(_message.Message):
    __slots__ = ("table", "key", "min_share", "revision", "last", "max_age", "format", "include_nulls")
    TABLE_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    MIN_SHARE_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    LAST_FIELD_NUMBER: _ClassVar[int]
    MAX_AGE_FIELD_NUMBER: _ClassVar[int]
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    INCLUDE_NULLS_FIELD_NUMBER: _ClassVar[int]
    table: str
    key: _containers.RepeatedScalarFieldContainer[str]
    min_share: float
    revision: int
    last: int
    max_age: _duration_pb2.Duration
    format: str
    include_nulls: bool
    def __init__(self, table: _Optional[str] = ..., key: _Optional[_Iterable[str]] = ..., min_share: _Optional[float] = ..., revision: _Optional[int] = ..., last: _Optional[int] = ..., max_age: _Optional[_Union[datetime.timedelta, _duration_pb2.Duration, _Mapping]] = ..., format: _Optional[str] = ..., include_nulls: _Optional[bool] = ...) -> None: ...

class ListProfilesRequest(_message.Message):
    __slots__ = ("table",)
    TABLE_FIELD_NUMBER: _ClassVar[int]
    table: str
    def __init__(self, table: _Optional[str] = ...) -> None: ...

class ListProfilesResponse(_message.Message):
    __slots__ = ("profiles",)
    PROFILES_FIELD_NUMBER: _ClassVar[int]
    profiles: _containers.RepeatedCompositeFieldContainer[_hot_keys_pb2.Profile]
    def __init__(self, profiles: _Optional[_Iterable[_Union[_hot_keys_pb2.Profile, _Mapping]]] = ...) -> None: ...

class GetProfileRequest(_message.Message):
    __slots__ = ("table", "key", "min_share", "revision", "last")
    TABLE_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    MIN_SHARE_FIELD_NUMBER: _ClassVar[int]
    REVISION_FIELD_NUMBER: _ClassVar[int]
    LAST_FIELD_NUMBER: _ClassVar[int]
    table: str
    key: _containers.RepeatedScalarFieldContainer[str]
    min_share: float
    revision: int
    last: int
    def __init__(self, table: _Optional[str] = ..., key: _Optional[_Iterable[str]] = ..., min_share: _Optional[float] = ..., revision: _Optional[int] = ..., last: _Optional[int] = ...) -> None: ...

class GetProfileResponse(_message.Message):
    __slots__ = ("profile", "columns", "layout", "bytes_per_row", "format", "delta_version", "parts")
    PROFILE_FIELD_NUMBER: _ClassVar[int]
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    LAYOUT_FIELD_NUMBER: _ClassVar[int]
    BYTES_PER_ROW_FIELD_NUMBER: _ClassVar[int]
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    DELTA_VERSION_FIELD_NUMBER: _ClassVar[int]
    PARTS_FIELD_NUMBER: _ClassVar[int]
    profile: _hot_keys_pb2.Profile
    columns: _containers.RepeatedCompositeFieldContainer[_source_pb2.Column]
    layout: _hot_keys_pb2.Layout
    bytes_per_row: float
    format: str
    delta_version: int
    parts: _containers.RepeatedCompositeFieldContainer[Part]
    def __init__(self, profile: _Optional[_Union[_hot_keys_pb2.Profile, _Mapping]] = ..., columns: _Optional[_Iterable[_Union[_source_pb2.Column, _Mapping]]] = ..., layout: _Optional[_Union[_hot_keys_pb2.Layout, _Mapping]] = ..., bytes_per_row: _Optional[float] = ..., format: _Optional[str] = ..., delta_version: _Optional[int] = ..., parts: _Optional[_Iterable[_Union[Part, _Mapping]]] = ...) -> None: ...

class Part(_message.Message):
    __slots__ = ("name", "rows", "create_time", "folded")
    NAME_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    CREATE_TIME_FIELD_NUMBER: _ClassVar[int]
    FOLDED_FIELD_NUMBER: _ClassVar[int]
    name: str
    rows: int
    create_time: _timestamp_pb2.Timestamp
    folded: int
    def __init__(self, name: _Optional[str] = ..., rows: _Optional[int] = ..., create_time: _Optional[_Union[datetime.datetime, _timestamp_pb2.Timestamp, _Mapping]] = ..., folded: _Optional[int] = ...) -> None: ...

class ListRevisionsRequest(_message.Message):
    __slots__ = ("table", "key", "limit", "top")
    TABLE_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    LIMIT_FIELD_NUMBER: _ClassVar[int]
    TOP_FIELD_NUMBER: _ClassVar[int]
    table: str
    key: _containers.RepeatedScalarFieldContainer[str]
    limit: int
    top: int
    def __init__(self, table: _Optional[str] = ..., key: _Optional[_Iterable[str]] = ..., limit: _Optional[int] = ..., top: _Optional[int] = ...) -> None: ...

class ListRevisionsResponse(_message.Message):
    __slots__ = ("revisions",)
    REVISIONS_FIELD_NUMBER: _ClassVar[int]
    revisions: _containers.RepeatedCompositeFieldContainer[_hot_keys_pb2.Profile]
    def __init__(self, revisions: _Optional[_Iterable[_Union[_hot_keys_pb2.Profile, _Mapping]]] = ...) -> None: ...

class DiffRevisionsRequest(_message.Message):
    __slots__ = ("table", "key", "to")
    TABLE_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    FROM_FIELD_NUMBER: _ClassVar[int]
    TO_FIELD_NUMBER: _ClassVar[int]
    table: str
    key: _containers.RepeatedScalarFieldContainer[str]
    to: int
    def __init__(self, table: _Optional[str] = ..., key: _Optional[_Iterable[str]] = ..., to: _Optional[int] = ..., **kwargs) -> None: ...

class DiffRevisionsResponse(_message.Message):
    __slots__ = ("to", "changes", "null_fraction_change", "min_share")
    FROM_FIELD_NUMBER: _ClassVar[int]
    TO_FIELD_NUMBER: _ClassVar[int]
    CHANGES_FIELD_NUMBER: _ClassVar[int]
    NULL_FRACTION_CHANGE_FIELD_NUMBER: _ClassVar[int]
    MIN_SHARE_FIELD_NUMBER: _ClassVar[int]
    to: _hot_keys_pb2.Profile
    changes: _containers.RepeatedCompositeFieldContainer[KeyChange]
    null_fraction_change: float
    min_share: float
    def __init__(self, to: _Optional[_Union[_hot_keys_pb2.Profile, _Mapping]] = ..., changes: _Optional[_Iterable[_Union[KeyChange, _Mapping]]] = ..., null_fraction_change: _Optional[float] = ..., min_share: _Optional[float] = ..., **kwargs) -> None: ...

class KeyChange(_message.Message):
    __slots__ = ("key", "raw_key", "kind", "to")
    KEY_FIELD_NUMBER: _ClassVar[int]
    RAW_KEY_FIELD_NUMBER: _ClassVar[int]
    KIND_FIELD_NUMBER: _ClassVar[int]
    FROM_FIELD_NUMBER: _ClassVar[int]
    TO_FIELD_NUMBER: _ClassVar[int]
    key: _containers.RepeatedScalarFieldContainer[str]
    raw_key: _containers.RepeatedScalarFieldContainer[bytes]
    kind: ChangeKind
    to: _hot_keys_pb2.HotKey
    def __init__(self, key: _Optional[_Iterable[str]] = ..., raw_key: _Optional[_Iterable[bytes]] = ..., kind: _Optional[_Union[ChangeKind, str]] = ..., to: _Optional[_Union[_hot_keys_pb2.HotKey, _Mapping]] = ..., **kwargs) -> None: ...

class DropPartRequest(_message.Message):
    __slots__ = ("table", "key", "part")
    TABLE_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    PART_FIELD_NUMBER: _ClassVar[int]
    table: str
    key: _containers.RepeatedScalarFieldContainer[str]
    part: str
    def __init__(self, table: _Optional[str] = ..., key: _Optional[_Iterable[str]] = ..., part: _Optional[str] = ...) -> None: ...

class DeleteTableRequest(_message.Message):
    __slots__ = ("table",)
    TABLE_FIELD_NUMBER: _ClassVar[int]
    table: str
    def __init__(self, table: _Optional[str] = ...) -> None: ...

class DeleteTableResponse(_message.Message):
    __slots__ = ("keys", "notes")
    KEYS_FIELD_NUMBER: _ClassVar[int]
    NOTES_FIELD_NUMBER: _ClassVar[int]
    keys: int
    notes: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, keys: _Optional[int] = ..., notes: _Optional[_Iterable[str]] = ...) -> None: ...
