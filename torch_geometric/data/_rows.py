r"""Turns the cells of a database into bytes and back, losing nothing."""
import base64
import functools
import io
import math
import numbers
import os.path as osp
from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor

from torch_geometric import EdgeIndex, Index
from torch_geometric.io._strict import load_torch
from torch_geometric.io._trust import is_trusted

_ARCHIVE = b'PK\x03\x04'


def quote(name: Any) -> str:
    # SQLite takes an unknown name in double quotes for a string.
    return '`' + str(name).replace('`', '``') + '`'


def table_of(db: Any) -> str:
    r"""A name that its user had put in quotes made a table without them."""
    name = str(db.name)
    if name[:1] + name[-1:] in ('""', "''", '``', '[]'):
        query = 'SELECT 1 FROM sqlite_master WHERE name = ? COLLATE NOCASE'
        if db.connection.execute(query, [name[1:-1]]).fetchone():
            return quote(name[1:-1])
    return quote(name)


def rolls_back(insert: Callable[..., None]) -> Callable[..., None]:
    @functools.wraps(insert)
    def wrapper(db: Any, *args: Any, **kwargs: Any) -> None:
        with db.connection:
            insert(db, *args, **kwargs)

    return wrapper


def cells_of(row: Any, schema: Mapping[Any, Any],
             to_dict: Callable[[Any], Any]) -> Mapping[Any, Any]:
    cells = {0: row} if schema == {0: object} else to_dict(row)
    if cells.keys() != schema.keys():
        raise ValueError(f"The row has the fields {list(cells)}, but the "
                         f"schema has {list(schema)}. Give each its column")
    return cells


def fits(value: Any, column: Any) -> bool:
    r"""Whether the column's own form gives this value back."""
    if column is int:
        return isinstance(value, numbers.Integral) and abs(int(value)) < 2**63
    if column is float:
        return isinstance(value, float) or (type(value) is int
                                            and abs(value) <= 2**53)
    if column is str:
        return isinstance(value, str)
    if not hasattr(column, 'is_edge_index'):
        return False
    cls = Index if column.is_index else (
        EdgeIndex if column.is_edge_index else Tensor)
    if (type(value) is not cls or value.dtype != column.dtype
            or value.layout != torch.strided or value.is_nested
            or value.dtype == torch.bfloat16 or not value.is_cpu
            or value.requires_grad or value.dim() != len(column.size)):
        return False
    known = [size for size in column.size if size != -1]
    return all(
        size in (-1, own)
        for size, own in zip(column.size, value.shape, strict=True)) and (
            len(known) == value.dim()
            or len(known) == value.dim() - 1 and math.prod(known) > 0)


def dump_whole(value: Any, column: Any = object) -> bytes | str:
    buffer = io.BytesIO()
    # A view would bring all that it is a part of.
    torch.save(value.clone() if type(value) is Tensor else value, buffer)
    if hasattr(column, 'is_edge_index'):  # Here, bytes are a tensor's own.
        return base64.b64encode(buffer.getvalue()).decode()
    return buffer.getvalue()


def is_whole(cell: Any, column: Any) -> bool:
    if hasattr(column, 'is_edge_index'):
        return isinstance(cell, str)
    if column in (int, float, str):
        return isinstance(cell, bytes) and cell.startswith(_ARCHIVE)
    return True


def load_whole(cell: bytes | str, db: Any) -> Any:
    data = base64.b64decode(cell) if isinstance(cell, str) else cell
    if not data.startswith((_ARCHIVE, b'\x80')):
        raise ValueError(
            f"'{db.path}' holds the bare values of a tensor. Give its 'dtype' "
            f"and 'size' in the 'schema'")
    if vars(db).get('_is_own'):
        return torch.load(io.BytesIO(data), weights_only=False)
    return load_torch(io.BytesIO(data), name=db.path)


def is_own(path: str) -> bool:
    r"""A new database holds only what is put in it, as does a dataset's."""
    return not osp.exists(path) or is_trusted(path)
