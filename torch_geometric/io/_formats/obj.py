r"""Parses the vertices and faces of Wavefront's OBJ format."""
import re

import numpy as np
import torch
from torch import Tensor

from torch_geometric.data import Data
from torch_geometric.io._formats.lines import Lines
from torch_geometric.io._formats.triangulate import triangulate

_ARGUMENTS = slice(1, None)


def parse_mesh(text: str, name: str) -> Data | None:
    lines = Lines.of(text.split('\n'), name).without_blanks()
    if '\\' in text:
        lines = _join_continued(lines)
    keywords = [line.split(None, 1)[0] for line in lines.texts]
    vertices = lines.where(map('v'.__eq__, keywords))
    faces = lines.where(map({'f', 'fo'}.__contains__, keywords))
    fields = _vertex_fields(vertices) if len(vertices) > 0 else {}
    if len(faces) == 0:
        return Data(**fields) if fields else None

    corners, counts = _corners(faces, vertices.numbers)
    if (counts == counts[0]).all():
        face = np.ascontiguousarray(corners.reshape(len(faces), -1).T)
    else:
        face = triangulate(corners, counts, faces, fields['pos'].numpy())
    return Data(face=torch.from_numpy(face), **fields)


def _join_continued(lines: Lines) -> Lines:
    texts, first = list(lines.texts), 0
    for i, text in enumerate(lines.texts):
        if text.rstrip().endswith('\\') and i + 1 < len(texts):
            texts[i] = text.rstrip()[:-1]
            continue
        if first < i:
            texts[first:i +
                  1] = [' '.join(texts[first:i + 1])] + [''] * (i - first)
        first = i + 1
    return lines.saying(texts).without_blanks()


def _vertex_fields(lines: Lines) -> dict[str, Tensor]:
    values, counts = lines.values(float, columns=_ARGUMENTS)
    num_axes = 2 if (counts == 2).all() else 3
    lines.refuse(
        ~np.isin(counts, (num_axes, 4, 6, 7)),
        'expected three coordinates, and at most a weight or a colour')
    starts = counts.cumsum() - counts
    out = {'pos': values[starts[:, None] + np.arange(num_axes)]}
    if (longest := counts.max()) >= 6:  # A vertex without a colour is white.
        places = np.arange(3, longest)
        is_given = (counts[:, None] >= 6) & (places < counts[:, None])
        found = values.take(starts[:, None] + places, mode='clip')
        out['color'] = np.where(is_given, found, 1.0)
    return {key: torch.from_numpy(value).float() for key, value in out.items()}


def _corners(faces: Lines,
             vertex_lines: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    # What follows a slash names a texture vertex or a normal.
    plain = re.sub(r'/\S*', '', '\n'.join(faces.texts)).split('\n')
    corners, counts = faces.saying(plain).values(int, columns=_ARGUMENTS)
    faces.refuse(counts < 3, 'a face needs three corners or more')
    above = vertex_lines.searchsorted(faces.numbers).repeat(counts)
    corners = np.where(corners < 0, corners + above, corners - 1)
    faces.refuse(
        (corners < 0) | (corners >= len(vertex_lines)),
        f'a corner is none of the {len(vertex_lines)} vertices, which '
        f'count from 1', counts)
    return corners, counts
