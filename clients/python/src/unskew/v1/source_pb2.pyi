from google.protobuf.internal import containers as _containers
from google.protobuf.internal import enum_type_wrapper as _enum_type_wrapper
from google.protobuf import descriptor as _descriptor
from google.protobuf import message as _message
from collections.abc import Iterable as _Iterable, Mapping as _Mapping
from typing import ClassVar as _ClassVar, Optional as _Optional, Union as _Union

DESCRIPTOR: _descriptor.FileDescriptor

class KeyType(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    KEY_TYPE_UNSPECIFIED: _ClassVar[KeyType]
    KEY_TYPE_INT: _ClassVar[KeyType]
    KEY_TYPE_STRING: _ClassVar[KeyType]

class Engine(int, metaclass=_enum_type_wrapper.EnumTypeWrapper):
    __slots__ = ()
    ENGINE_UNSPECIFIED: _ClassVar[Engine]
    ENGINE_DUCKDB: _ClassVar[Engine]
    ENGINE_SPARK: _ClassVar[Engine]
KEY_TYPE_UNSPECIFIED: KeyType
KEY_TYPE_INT: KeyType
KEY_TYPE_STRING: KeyType
ENGINE_UNSPECIFIED: Engine
ENGINE_DUCKDB: Engine
ENGINE_SPARK: Engine

class Source(_message.Message):
    __slots__ = ("location", "options")
    LOCATION_FIELD_NUMBER: _ClassVar[int]
    OPTIONS_FIELD_NUMBER: _ClassVar[int]
    location: str
    options: ReadOptions
    def __init__(self, location: _Optional[str] = ..., options: _Optional[_Union[ReadOptions, _Mapping]] = ...) -> None: ...

class ReadOptions(_message.Message):
    __slots__ = ("format", "where", "weight", "no_header", "null", "delimiter", "encoding", "recursive", "quote", "time_zone", "filter")
    FORMAT_FIELD_NUMBER: _ClassVar[int]
    WHERE_FIELD_NUMBER: _ClassVar[int]
    WEIGHT_FIELD_NUMBER: _ClassVar[int]
    NO_HEADER_FIELD_NUMBER: _ClassVar[int]
    NULL_FIELD_NUMBER: _ClassVar[int]
    DELIMITER_FIELD_NUMBER: _ClassVar[int]
    ENCODING_FIELD_NUMBER: _ClassVar[int]
    RECURSIVE_FIELD_NUMBER: _ClassVar[int]
    QUOTE_FIELD_NUMBER: _ClassVar[int]
    TIME_ZONE_FIELD_NUMBER: _ClassVar[int]
    FILTER_FIELD_NUMBER: _ClassVar[int]
    format: str
    where: _containers.RepeatedScalarFieldContainer[str]
    weight: str
    no_header: bool
    null: _containers.RepeatedScalarFieldContainer[str]
    delimiter: str
    encoding: str
    recursive: bool
    quote: str
    time_zone: str
    filter: str
    def __init__(self, format: _Optional[str] = ..., where: _Optional[_Iterable[str]] = ..., weight: _Optional[str] = ..., no_header: _Optional[bool] = ..., null: _Optional[_Iterable[str]] = ..., delimiter: _Optional[str] = ..., encoding: _Optional[str] = ..., recursive: _Optional[bool] = ..., quote: _Optional[str] = ..., time_zone: _Optional[str] = ..., filter: _Optional[str] = ...) -> None: ...

class Column(_message.Message):
    __slots__ = ("name", "type")
    NAME_FIELD_NUMBER: _ClassVar[int]
    TYPE_FIELD_NUMBER: _ClassVar[int]
    name: str
    type: str
    def __init__(self, name: _Optional[str] = ..., type: _Optional[str] = ...) -> None: ...

class Key(_message.Message):
    __slots__ = ("columns",)
    COLUMNS_FIELD_NUMBER: _ClassVar[int]
    columns: _containers.RepeatedScalarFieldContainer[str]
    def __init__(self, columns: _Optional[_Iterable[str]] = ...) -> None: ...
