"""Sends a table's key columns as an Arrow IPC stream."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import pyarrow as pa

from unskew.v1.profiles_pb2 import StreamHeader, StreamRowsRequest

# The maximum row count of a record batch and the maximum payload size of a request. Both are
# empirical: larger values reduce per-message overhead, but use more memory.
_BATCH_ROWS = 1 << 17
_CHUNK_BYTES = 1 << 20  # must be below 2**21, because _encode_data_prefix writes a three-byte varint
_SAMPLE_ROWS = 1024
_SAMPLE_BYTES = 4 << 20

# Maps each Arrow view type to the type that is sent instead, because a serialized slice of a
# view array includes the data buffers of the whole array.
_VIEW_REPLACEMENTS = {pa.string_view(): pa.large_string(), pa.binary_view(): pa.large_binary()}


def is_repeatable(data: Any) -> bool:
    """Returns whether `data` can be read again from its first row."""
    return isinstance(data, pa.Table | pa.RecordBatch) or _is_pandas_or_polars(data)


def encode_requests(data: Any, header: StreamHeader) -> Iterator[bytes]:
    """Yields the serialized StreamRowsRequests for `data`, starting with `header`."""
    names = [name for key in header.keys for name in key.columns]
    sample, schema, batches = _sample_and_project(data, names)
    header.options.format = "arrow"
    header.sample = _encode_sample(sample)
    yield StreamRowsRequest(header=header).SerializeToString()

    wire_schema = pa.schema(
        field.with_type(_VIEW_REPLACEMENTS.get(field.type, field.type)) for field in schema
    )
    sink = _MessageBuffer()
    with pa.ipc.new_stream(sink, wire_schema) as writer:
        for batch in batches:
            for start in range(0, batch.num_rows, _BATCH_ROWS):
                rows = batch.slice(start, _BATCH_ROWS)
                writer.write_batch(rows if wire_schema == schema else rows.cast(wire_schema))
                yield from sink.drain_requests(_CHUNK_BYTES)
    yield from sink.drain_requests(1)


def _is_pandas_or_polars(data: Any) -> bool:
    return type(data).__name__ == "DataFrame" and type(data).__module__.split(".")[0] in ("pandas", "polars")


def _sample_and_project(
    data: Any, names: Sequence[str]
) -> tuple[pa.Table, pa.Schema, Iterable[pa.RecordBatch]]:
    """Returns a sample of complete rows, and the schema and batches of the key columns `names`."""
    if _is_pandas_or_polars(data):  # select the key columns first, so that only they are converted
        columns = list(data.columns)
        keys = _convert_frame(data[[columns[i] for i in _find_column_indexes(map(str, columns), names)]])
        return _convert_sample(data[:: max(1, len(data) // _SAMPLE_ROWS)]), keys.schema, keys.to_batches()
    if not hasattr(data, "__arrow_c_stream__"):
        raise TypeError(f"expected a Spark DataFrame or an Arrow stream, not {type(data).__name__}")
    reader = pa.RecordBatchReader.from_stream(data)
    indexes = _find_column_indexes(reader.schema.names, names)
    nonempty = (batch for batch in reader if batch.num_rows)
    first = list(itertools.islice(nonempty, 1))
    sample = pa.Table.from_batches(first, reader.schema).slice(0, _SAMPLE_ROWS)
    return (
        sample,
        sample.select(indexes).schema,
        (b.select(indexes) for b in itertools.chain(first, nonempty)),
    )


def _find_column_indexes(columns: Iterable[str], names: Sequence[str]) -> list[int]:
    """Returns the indexes of the `columns` that match `names`, ignoring case and field suffixes.

    If a name matches no column, returns every index, so that the server's error lists all columns.
    """
    prefixes = [column.lower() + "." for column in columns]
    matches = [
        [i for i, column in enumerate(prefixes) if f"{name}.".lower().startswith(column)] for name in names
    ]
    return sorted(set(itertools.chain(*matches))) if all(matches) else list(range(len(prefixes)))


def _convert_frame(frame: Any) -> pa.Table:
    if hasattr(frame, "iloc"):
        return pa.Table.from_pandas(frame, preserve_index=False)
    return pa.table(frame)


def _convert_sample(frame: Any) -> pa.Table:
    try:
        return _convert_frame(frame)
    except pa.ArrowException:  # an object column with no Arrow type; strings approximate its size
        return _convert_frame(frame.astype(dict.fromkeys(frame.select_dtypes("object"), str)))


def _encode_sample(sample: pa.Table) -> bytes:
    """Serializes `sample` as Arrow IPC, halving its row count until it fits in _SAMPLE_BYTES."""
    sample = sample.cast(pa.schema(field.with_type(_decode_type(field.type)) for field in sample.schema))
    while True:
        sink = pa.BufferOutputStream()
        with pa.ipc.new_stream(sink, sample.schema) as writer:
            writer.write_table(sample.combine_chunks())
        if sink.tell() <= _SAMPLE_BYTES or sample.num_rows <= 1:
            return bytes(sink.getvalue())
        sample = sample.slice(0, sample.num_rows // 2)


def _decode_type(data_type: pa.DataType) -> pa.DataType:
    """Returns `data_type` without dictionary or view encoding, so that slices omit unused values."""
    if pa.types.is_dictionary(data_type) and data_type.value_type != pa.string_view():
        return data_type.value_type
    return _VIEW_REPLACEMENTS.get(data_type, data_type)


class _MessageBuffer:
    """A file-like sink that stores memoryviews of written data, so that each byte is copied only once."""

    closed = False

    def __init__(self) -> None:
        self._parts: list[memoryview] = []
        self._size = 0

    def write(self, data: Any) -> None:
        self._parts.append(memoryview(data))
        self._size += len(data)

    def drain_requests(self, min_bytes: int) -> Iterator[bytes]:
        """Yields serialized requests while at least `min_bytes` are buffered."""
        while self._size >= min_bytes:
            size = remaining = min(self._size, _CHUNK_BYTES)
            parts: list[bytes | memoryview] = [_encode_data_prefix(size)]
            while remaining:
                part = self._parts.pop(0)
                if len(part) > remaining:
                    self._parts.insert(0, part[remaining:])
                parts.append(part[:remaining])
                remaining -= len(parts[-1])
            self._size -= size
            yield b"".join(parts)


def _encode_data_prefix(size: int) -> bytes:
    """Returns the tag of StreamRowsRequest.data, followed by `size` as a three-byte varint."""
    tag = StreamRowsRequest.DATA_FIELD_NUMBER << 3 | 2  # wire type 2 is length-delimited
    return bytes((tag, size & 0x7F | 0x80, size >> 7 & 0x7F | 0x80, size >> 14))
