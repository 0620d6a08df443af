from google.api import annotations_pb2 as _annotations_pb2
from unskew.v1 import joins_pb2 as _joins_pb2
from unskew.v1 import profiles_pb2 as _profiles_pb2
from unskew.v1 import source_pb2 as _source_pb2
from google.protobuf.internal import containers as _containers
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class Query(_message.Message):
    __slots__ = ("id", "sql", "pattern", "extract", "compress")
    ID_FIELD_NUMBER: _ClassVar[int]
    SQL_FIELD_NUMBER: _ClassVar[int]
    PATTERN_FIELD_NUMBER: _ClassVar[int]
    EXTRACT_FIELD_NUMBER: _ClassVar[int]
    COMPRESS_FIELD_NUMBER: _ClassVar[int]
    id: str
    sql: str
    pattern: str
    extract: bool
    compress: bool
    def __init__(self, id: _Optional[str] = ..., sql: _Optional[str] = ..., pattern: _Optional[str] = ..., extract: _Optional[bool] = ..., compress: _Optional[bool] = ...) -> None: ...

class Answer(_message.Message):
    __slots__ = ("id", "rows")
    ID_FIELD_NUMBER: _ClassVar[int]
    ROWS_FIELD_NUMBER: _ClassVar[int]
    id: str
    rows: _containers.RepeatedCompositeFieldContainer[TextRow]
    def __init__(self, id: _Optional[str] = ..., rows: _Optional[_Iterable[_Union[TextRow, _Mapping]]] = ...) -> None: ...

class TextRow(_message.Message):
    __slots__ = ("values",)
    VALUES_FIELD_NUMBER: _ClassVar[int]
    values: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, values: _Optional[_Iterable[str]] = ...) -> None: ...

class ProfileFrameRequest(_message.Message):
    __slots__ = ("view", "answers", "table", "key", "min_share", "part", "key_type", "dry_run", "request_id", "can_compress")
    VIEW_FIELD_NUMBER: _ClassVar[int]
    ANSWERS_FIELD_NUMBER: _ClassVar[int]
    TABLE_FIELD_NUMBER: _ClassVar[int]
    KEY_FIELD_NUMBER: _ClassVar[int]
    MIN_SHARE_FIELD_NUMBER: _ClassVar[int]
    PART_FIELD_NUMBER: _ClassVar[int]
    KEY_TYPE_FIELD_NUMBER: _ClassVar[int]
    DRY_RUN_FIELD_NUMBER: _ClassVar[int]
    REQUEST_ID_FIELD_NUMBER: _ClassVar[int]
    CAN_COMPRESS_FIELD_NUMBER: _ClassVar[int]
    view: str
    answers: _containers.RepeatedCompositeFieldContainer[Answer]
    table: str
    key: _source_pb2.Key
    min_share: float
    part: str
    key_type: _source_pb2.KeyType
    dry_run: bool
    request_id: str
    can_compress: bool
    def __init__(self, view: _Optional[str] = ..., answers: _Optional[_Iterable[_Union[Answer, _Mapping]]] = ..., table: _Optional[str] = ..., key: _Optional[_Union[_source_pb2.Key, _Mapping]] = ..., min_share: _Optional[float] = ..., part: _Optional[str] = ..., key_type: _Optional[_Union[_source_pb2.KeyType, str]] = ..., dry_run: _Optional[bool] = ..., request_id: _Optional[str] = ..., can_compress: _Optional[bool] = ...) -> None: ...

class ProfileFrameResponse(_message.Message):
    __slots__ = ("query", "result")
    QUERY_FIELD_NUMBER: _ClassVar[int]
    RESULT_FIELD_NUMBER: _ClassVar[int]
    query: Query
    result: _profiles_pb2.ProfileResponse
    def __init__(self, query: _Optional[_Union[Query, _Mapping]] = ..., result: _Optional[_Union[_profiles_pb2.ProfileResponse, _Mapping]] = ...) -> None: ...

class AdviseFramesRequest(_message.Message):
    __slots__ = ("join", "left_view", "right_view", "answers", "can_compress", "plan_views", "left_view_is_approximate")
    JOIN_FIELD_NUMBER: _ClassVar[int]
    LEFT_VIEW_FIELD_NUMBER: _ClassVar[int]
    RIGHT_VIEW_FIELD_NUMBER: _ClassVar[int]
    ANSWERS_FIELD_NUMBER: _ClassVar[int]
    CAN_COMPRESS_FIELD_NUMBER: _ClassVar[int]
    PLAN_VIEWS_FIELD_NUMBER: _ClassVar[int]
    LEFT_VIEW_IS_APPROXIMATE_FIELD_NUMBER: _ClassVar[int]
    join: _joins_pb2.AdviseJoinRequest
    left_view: str
    right_view: str
    answers: _containers.RepeatedCompositeFieldContainer[Answer]
    can_compress: bool
    plan_views: PlanViews
    left_view_is_approximate: bool
    def __init__(self, join: _Optional[_Union[_joins_pb2.AdviseJoinRequest, _Mapping]] = ..., left_view: _Optional[str] = ..., right_view: _Optional[str] = ..., answers: _Optional[_Iterable[_Union[Answer, _Mapping]]] = ..., can_compress: _Optional[bool] = ..., plan_views: _Optional[_Union[PlanViews, _Mapping]] = ..., left_view_is_approximate: _Optional[bool] = ...) -> None: ...

class AdviseFrameGroupingRequest(_message.Message):
    __slots__ = ("grouping", "view", "answers")
    GROUPING_FIELD_NUMBER: _ClassVar[int]
    VIEW_FIELD_NUMBER: _ClassVar[int]
    ANSWERS_FIELD_NUMBER: _ClassVar[int]
    grouping: _joins_pb2.AdviseGroupingRequest
    view: str
    answers: _containers.RepeatedCompositeFieldContainer[Answer]
    def __init__(self, grouping: _Optional[_Union[_joins_pb2.AdviseGroupingRequest, _Mapping]] = ..., view: _Optional[str] = ..., answers: _Optional[_Iterable[_Union[Answer, _Mapping]]] = ...) -> None: ...

class PlanViews(_message.Message):
    __slots__ = ("join", "left", "right")
    JOIN_FIELD_NUMBER: _ClassVar[int]
    LEFT_FIELD_NUMBER: _ClassVar[int]
    RIGHT_FIELD_NUMBER: _ClassVar[int]
    join: str
    left: str
    right: str
    def __init__(self, join: _Optional[str] = ..., left: _Optional[str] = ..., right: _Optional[str] = ...) -> None: ...

class AdviseFramesResponse(_message.Message):
    __slots__ = ("query", "result", "unchanged")
    QUERY_FIELD_NUMBER: _ClassVar[int]
    RESULT_FIELD_NUMBER: _ClassVar[int]
    UNCHANGED_FIELD_NUMBER: _ClassVar[int]
    query: Query
    result: _joins_pb2.Advice
    unchanged: str
    def __init__(self, query: _Optional[_Union[Query, _Mapping]] = ..., result: _Optional[_Union[_joins_pb2.Advice, _Mapping]] = ..., unchanged: _Optional[str] = ...) -> None: ...
