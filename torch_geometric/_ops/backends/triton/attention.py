r"""Calls the kernels of attention."""
from typing import Any

import triton
from torch import Tensor

from torch_geometric._ops.backends.triton.attention_grads import (
    Backward,
    node_scores,
)
from torch_geometric._ops.backends.triton.csr import (
    PIECE,
    TiledCSR,
    tiled,
    transposed,
)
from torch_geometric._ops.backends.triton.kernels import attention
from torch_geometric._ops.backends.triton.launch import (
    flat_tile,
    head_tile,
    launch,
)
from torch_geometric._ops.message.attention import Attention
from torch_geometric._ops.sparse.index import ScatterIndex


def attend(source: ScatterIndex, target: ScatterIndex,
           **inputs: Any) -> tuple[Tensor, Tensor]:
    a = Attention(**inputs)
    rows = tiled(target, source, a.adds_loops)
    a = _by_place(a, rows)
    if a.score == 'ends':
        key, query = node_scores(a)
        a = a._replace(key=key, query=query)
    out, spare = rows.new_results(a.value, *a.value.shape[1:])
    return out, run_attention(rows, a, a.value, out, spare)


def attend_grads(source: ScatterIndex, target: ScatterIndex, out_grad: Tensor,
                 weights_grad: Tensor | None, weights: Tensor,
                 for_edge_attr: bool, **inputs: Any) -> tuple[Tensor, ...]:
    a = Attention(**inputs)
    rows = tiled(target, source, a.adds_loops)
    if not a.sorts_weights:
        weights = rows.by_place(weights)
        if weights_grad is not None:
            weights_grad = rows.by_place(weights_grad)
    backward = Backward(_by_place(a, rows), rows,
                        transposed(source, target, a.adds_loops),
                        for_edge_attr)
    grads = backward.run(out_grad.contiguous(), weights, weights_grad)
    if a.query is None:
        grads['value'] += grads.pop('query')
    if 'edge_attr' in grads:
        grads['edge_attr'] = rows.by_slot(grads['edge_attr'])
    return tuple(
        out_grad.new_empty(0) if x is
        None else grads[name].reshape(x.shape).contiguous()
        for name, x in a.with_grads(for_edge_attr).items())


def _by_place(a: Attention, rows: TiledCSR) -> Attention:
    attr, keep = (None if x is None else rows.by_place(x)
                  for x in (a.edge_attr, a.keep))
    return a._replace(edge_attr=attr, keep=keep,
                      query=a.value if a.query is None else a.query)


def run_attention(rows: TiledCSR, a: Attention, like: Tensor,
                  out: Tensor | None, spare: Tensor | None) -> Tensor:
    r"""Fills :obj:`out`, and returns the weights."""
    _, heads, channels = like.shape
    scores, weights = (like.new_empty(rows.count, heads) for _ in range(2))
    peaks, totals = (like.new_empty(rows.num_pieces, heads) for _ in range(2))
    depth = 0 if a.edge_weight is None else a.edge_weight.size(0)

    count, tile = head_tile(heads, channels)
    launch(attention.attend, (rows.num_pieces, count), rows.pieces, rows.other,
           *a.tensors(), scores, peaks, totals, out, spare, rows.size,
           SCORE=a.score, FACTOR=a.factor, DEPTH=depth, **tile)
    del tile['ROWS']
    launch(attention.merge_softmax, (rows.num_spare, count), rows.pieces,
           rows.ptr, peaks, totals, out, spare, rows.size, PIECE=PIECE, **tile)

    count, tile = flat_tile(heads)
    launch(attention.normalize, (triton.cdiv(rows.count, tile['ROWS']), count),
           rows.own, None if a.sorts_weights else rows.slots, scores, peaks,
           totals, weights, rows.size, rows.count, **tile)
    return weights
