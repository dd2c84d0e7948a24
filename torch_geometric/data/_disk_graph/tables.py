r"""Reads the columns of Parquet and NumPy files, a chunk at a time."""
import contextlib
import os
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from torch_geometric.data._disk_graph.arrays import chunks

MAX_ID_BYTES = 1024
_ROWS = 2**16

PathLike = str | os.PathLike
Chunk = tuple[str, int, np.ndarray]  # A file, a first row, and values.


class Table:
    r"""Says where the nodes or the edges of one type are, for
    :meth:`OnDiskGraph.from_tables`.

    .. code-block:: python

        Table('users.parquet', id='user', x=['age', 'height'], y='churn')
        Table(['a.parquet', 'b.parquet'], src='from', dst='to', time='at')
        Table(x='features.npy', y='labels.npy')

    Args:
        files (str or [str], optional): Parquet files, whose rows are read in
            this order. Without them, each column is a :obj:`.npy` file, or a
            list of such files that follow each other. (default: :obj:`None`)
        **columns (str or [str]): The column of each attribute. It keeps its
            dtype, and a timestamp becomes nanoseconds. A list of Parquet
            columns becomes one :obj:`torch.float` matrix. :obj:`id` names the
            nodes, which are otherwise numbered from zero. :obj:`src` and
            :obj:`dst` hold the IDs at the ends of each edge.
    """
    def __init__(self, files: PathLike | Sequence[PathLike] | None = None,
                 **columns: Any) -> None:
        self.files = None if files is None else _paths(files)
        self.columns = columns
        if not columns or self.files == []:
            raise ValueError("A 'Table' needs a file and a column")

    def paths(self) -> list[str]:
        return self.files or [
            path for files in self.columns.values() for path in _paths(files)
        ]

    def count_rows(self) -> int:
        if self.files is not None:
            return sum(map(self._count_parquet, self.files))
        counts = {
            name: sum(len(_open_numpy(path)) for path in _paths(files))
            for name, files in self.columns.items()
        }
        if len(set(counts.values())) > 1:
            shown = (f"{_paths(self.columns[name])[-1]}: {count}"
                     for name, count in counts.items())
            raise ValueError(f"The columns of a table differ in their numbers "
                             f"of rows ({', '.join(shown)})")
        return max(counts.values())

    def _count_parquet(self, path: str) -> int:
        with _open_parquet(path) as file:
            known = file.schema_arrow.names
            for column in self.columns.values():
                for name in [column] if isinstance(column, str) else column:
                    if name not in known:
                        raise ValueError(f"'{path}' has no column {name!r}. "
                                         f"It has {known}")
            return file.metadata.num_rows

    def read(self, name: str, is_id: bool = False) -> Iterator[Chunk]:
        r"""IDs come as integers or as bytes, and all else as numbers."""
        column = self.columns[name]
        if self.files is None:
            for path in _paths(column):
                array = _open_numpy(path)
                for part in chunks(len(array), max(array[:1].nbytes, 16)):
                    yield path, part.start, _from_numpy(
                        array[part], is_id, f"'{path}'")
            return
        names = [column] if isinstance(column, str) else list(column)
        for path in self.files:
            with _open_parquet(path) as file:
                start = 0
                for batch in file.iter_batches(_ROWS, columns=names,
                                               use_threads=False):
                    parts = [
                        _from_arrow(batch[n], is_id, path, n, start)
                        for n in names
                    ]
                    if not isinstance(column, str):
                        parts = [np.column_stack(parts).astype(np.float32)]
                    yield path, start, parts[0]
                    start += len(batch)

    def where(self, name: str, path: str, row: int) -> str:
        column = f', column {self.columns[name]!r}' if self.files else ''
        return f"'{path}', row {row}{column}"


def encode_ids(values: Any) -> np.ndarray:
    r"""A last byte keeps NumPy from dropping an ID's own zeros."""
    array = np.asarray(values)
    if array.dtype.kind in 'iuM' or array.size == 0:
        return _from_numpy(array, True, 'The IDs')
    return _bytes(list(values))


def _bytes(values: list[Any]) -> np.ndarray:
    texts = [
        v + b'b' if isinstance(v, bytes) else f'{v}s'.encode() for v in values
    ]
    if max(map(len, texts), default=0) > MAX_ID_BYTES + 1:
        raise ValueError(f"An ID may have up to {MAX_ID_BYTES} bytes")
    return np.array(texts, dtype=bytes)


def decode_ids(ids: np.ndarray) -> np.ndarray:
    if ids.dtype.kind != 'S':
        return ids
    return np.array([
        v[:-1].decode() if v.endswith(b's') else v[:-1] for v in ids.tolist()
    ], dtype=object)


def _from_numpy(values: np.ndarray, is_id: bool, name: str) -> np.ndarray:
    if values.dtype.kind == 'M':
        return values.astype('datetime64[ns]').view(np.int64)
    if is_id and values.dtype.kind in 'SU' and values.ndim == 1:
        return _bytes(values.tolist())
    if is_id and len(values) == 0:
        return np.empty(0, np.int64)
    if is_id and (values.dtype.kind not in 'iu' or values.ndim != 1):
        raise ValueError(
            f"{name} holds {values.dtype} of shape {list(values.shape[1:])} "
            f"in each row. An ID is one integer, string or byte string")
    if values.dtype.kind not in 'biuf':
        raise ValueError(f"{name} holds {values.dtype}. Encode it as numbers")
    if is_id and values.dtype != np.uint64:
        return values.astype(np.int64, copy=False)
    return values


def _from_arrow(values: Any, is_id: bool, path: str, name: str,
                start: int) -> np.ndarray:
    import pyarrow as pa
    import pyarrow.compute as pc

    def refuse(is_bad: Any, problem: str, width: int = 1) -> None:
        if (place := pc.index(is_bad, True).as_py()) >= 0:
            raise ValueError(f"'{path}', row {start + place // width}, column "
                             f"{name!r}: {problem}")

    shape = [len(values)]
    while True:
        if pa.types.is_dictionary(values.type):
            values = values.dictionary_decode()
        values = getattr(values, 'storage', values)
        if values.null_count > 0:
            refuse(values.is_null(), 'a value is missing. Fill it in',
                   len(values) // shape[0])
        if not hasattr(values.type, 'value_type'):
            break
        lengths = pc.list_value_length(values)
        shape.append(lengths[0].as_py() if len(values) else 0)
        refuse(pc.not_equal(lengths, shape[-1]),
               f'expected {shape[-1]} values, as in the rows before',
               max(len(values) // shape[0], 1))
        values = values.flatten()

    kind = values.type
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        values = values.cast(pa.timestamp('ns', getattr(kind, 'tz', None)))
    elif pa.types.is_decimal(kind) and not is_id:
        values = values.cast(pa.float64())
    array = values.to_numpy(zero_copy_only=False).reshape(shape)
    if is_id and array.dtype == object and array.ndim == 1:
        return _bytes(array.tolist())
    return _from_numpy(array, is_id, f"'{path}', column {name!r}")


def _paths(files: Any) -> list[str]:
    files = [files] if isinstance(files, (str, os.PathLike)) else files
    return [os.path.expanduser(file) for file in files]


def _open_numpy(path: str) -> np.ndarray:
    try:
        array = np.load(path, mmap_mode='r')
        if getattr(array, 'ndim', 0) == 0:
            raise ValueError('it has no rows')
    except (ValueError, EOFError) as error:
        raise ValueError(f"'{path}' is no whole '.npy' file of numbers or "
                         f"strings ({error}). Is it cut short?") from None
    return array


@contextlib.contextmanager
def _open_parquet(path: str) -> Iterator[Any]:
    try:
        import pyarrow
        import pyarrow.parquet
    except ImportError:
        raise ImportError("Parquet files need 'pip install pyarrow'") from None
    try:
        with pyarrow.parquet.ParquetFile(path, buffer_size=2**20,
                                         pre_buffer=False) as file:
            yield file
    except FileNotFoundError:
        raise
    except (pyarrow.ArrowException, OSError) as error:
        raise ValueError(f"'{path}' cannot be read as Parquet ({error}). Is "
                         f"it cut short?") from None
