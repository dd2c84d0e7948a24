r"""Parses OFF, as the manual of Geomview describes it."""
import re

import numpy as np
import torch
from torch import Tensor

from torch_geometric.data import Data
from torch_geometric.io._formats.lines import Lines
from torch_geometric.io._formats.triangulate import triangulate

_KEYWORD = re.compile(r'\s*((?:ST)?C?N?4?n?)OFF')
_COUNT = re.compile(r'[0-9]{1,9}')


def parse_mesh(lines: Lines) -> Data:
    lines = lines.without_blanks()
    prefix, counts, start = _header(lines)
    num_axes = counts.pop(0) if 'n' in prefix else 3
    num_nodes, num_faces = counts[:2]

    vertices = lines.block(start, num_nodes, 'vertices')
    data = Data(**_vertex_fields(vertices, prefix, num_axes))
    rest = _join_short(lines[start + num_nodes:], num_faces)
    faces = rest.block(0, num_faces, 'faces') if len(rest) else lines.block(
        len(lines), num_faces, 'faces')

    if len(extra := rest[num_faces:]) > 0:
        if all(map(_is_face, extra.texts)):
            faces = rest  # The header has miscounted.
        elif len(extra) not in counts[2:]:  # Some list their edges.
            raise extra.error(
                0, f"the header announces only {num_faces} faces, and what "
                f"follows them is neither faces nor the edges")
    data.face = parse_faces(faces, data.pos)
    return data


def _join_short(lines: Lines, num_faces: int) -> Lines:
    r"""The corners of a face may go on in the next lines."""
    if all(map(_is_face, lines.texts)):
        return lines
    texts, place = list(lines.texts), 0
    while place < len(texts) and num_faces > 0:
        first, words = place, texts[place].split()
        needed = int(words[0]) if _COUNT.fullmatch(words[0]) else 0
        while (place := place + 1) < len(texts) and len(words) <= needed:
            words += texts[place].split()
            texts[place] = ''
        texts[first], num_faces = ' '.join(words), num_faces - 1
    return lines.saying(texts).without_blanks(comments=False)


def _is_face(text: str) -> bool:
    words = text.split()
    return (len(words) > 3 and _COUNT.fullmatch(words[0]) is not None
            and 3 <= int(words[0]) < len(words))


def _header(lines: Lines) -> tuple[str, list[int], int]:
    r"""Returns the letters before "OFF", the counts, and the next line."""
    if len(lines) == 0:
        raise lines.error(0, 'the file is empty')
    # The keyword is optional, and the counts may follow it with no gap.
    keyword = _KEYWORD.match(lines.texts[0])
    prefix = keyword[1] if keyword else ''
    words = lines.texts[0][keyword.end() if keyword else 0:].split()
    start, needed = 1, 2 + ('n' in prefix)
    while len(words) < needed - 1 and start < len(lines):
        words, start = words + lines.texts[start].split(), start + 1
    if not (needed <= len(words) <= needed + 1
            and all(w.isdecimal() and len(w) < 19 for w in words)):
        raise lines.error(
            start - 1, f"expected 'OFF', and the numbers of vertices, faces "
            f"and edges (got {lines.texts[start - 1].strip()[:60]!r})")
    return prefix, [int(word) for word in words], start


def _vertex_fields(lines: Lines, prefix: str,
                   num_axes: int) -> dict[str, Tensor]:
    if len(lines) == 0:
        return {'pos': torch.empty(0, num_axes)}
    table = lines.table()
    if not prefix and table.size(1) not in (6, 7):
        return {'pos': table}  # `write_off` writes any number of axes.

    widths = {
        'pos': num_axes,
        'scale': int('4' in prefix),
        'normal': num_axes * ('N' in prefix),
        'color': 0,
        'texture': 2 * ('ST' in prefix),
    }
    if (spare := table.size(1) - sum(widths.values())) < 0:
        raise lines.error(
            0, f"a vertex of '{prefix}OFF' has at least "
            f"{sum(widths.values())} values (got {table.size(1)})")
    widths['color'] = spare
    parts = table.split(list(widths.values()), dim=1)
    out = {
        key: part.contiguous()
        for key, part in zip(widths, parts, strict=True) if part.numel() > 0
    }
    if 'scale' in out:
        lines.refuse((out['scale'] == 0).numpy(), 'the last axis is zero')
        out['pos'] = out['pos'] / out.pop('scale')
    return out


def parse_faces(lines: Lines, pos: Tensor | None = None) -> Tensor:
    values, lengths = lines.values(float)  # A colour may follow the corners.
    starts = lengths.cumsum() - lengths
    counts = values[starts]
    lines.refuse(
        ~np.isin(lengths - 1 - counts, (0, 1, 3, 4)) | (counts < 1),
        'expected the number of corners, that many vertices, and at most a '
        'colour')
    counts = counts.astype(np.int64)

    shift = starts + 1 - (counts.cumsum() - counts)
    corners = values[np.arange(counts.sum()) + shift.repeat(counts)]
    size = 2**53 if pos is None else len(pos)
    lines.refuse(
        (corners != corners.round()) | (corners < 0) | (corners >= size),
        f'expected vertices from 0 to {size - 1}', counts)
    points = None if pos is None else pos.double().numpy()
    return torch.from_numpy(
        triangulate(corners.astype(np.int64), counts, lines, points))
