r"""Calls the kernels of attention and of the softmax."""
from typing import Any

import triton
from torch import Tensor

from torch_geometric._ops.attention import Attention
from torch_geometric._ops.operation import Groups
from torch_geometric._ops.rows import leaky_backward
from torch_geometric._ops.triton.attention_grads import Backward, node_scores
from torch_geometric._ops.triton.kernels import attention
from torch_geometric._ops.triton.launch import flat_tile, head_tile, launch
from torch_geometric._ops.triton.products import sum_rows
from torch_geometric._ops.triton.rows import PIECE, Rows, rows_of, transposed


def attend(source: Groups, target: Groups, *inputs:
           Any) -> tuple[Tensor, Tensor]:
    a = Attention(*inputs)
    rows = rows_of(target, source, a.adds_loops)
    a = _by_place(a, rows)
    if a.score == 'ends':
        key, query = node_scores(a)
        a = a._replace(key=key, query=query)
    out, spare = rows.new_results(a.value, *a.value.shape[1:])
    return out, _attend(rows, a, a.value, out, spare)


def attend_grads(source: Groups, target: Groups, out_grad: Tensor,
                 weights_grad: Tensor | None, weights: Tensor, *inputs:
                 Any) -> tuple[Tensor, ...]:
    a = Attention(*inputs[:-1])
    rows = rows_of(target, source, a.adds_loops)
    if not a.sorts_weights:
        weights = rows.by_place(weights)
        if weights_grad is not None:
            weights_grad = rows.by_place(weights_grad)
    backward = Backward(_by_place(a, rows), rows,
                        transposed(source, target, a.adds_loops), inputs[-1])
    grads = backward.run(out_grad.contiguous(), weights, weights_grad)
    if a.query is None:
        grads['value'] += grads.pop('query')
    if 'edge_attr' in grads:
        grads['edge_attr'] = rows.by_slot(grads['edge_attr'])
    return tuple(
        out_grad.new_empty(0) if x is
        None else grads[name].reshape(x.shape).contiguous()
        for name, x in zip(a._fields, a.with_grads(inputs[-1]), strict=False))


def softmax_rows(groups: Groups, scores: Tensor, slope: float) -> Tensor:
    rows = rows_of(groups, groups)
    no_values: Any = None
    a = Attention(no_values, None, None, None, rows.by_place(scores), None,
                  None, 'ends', slope, False, False)
    return _attend(rows, a, scores.unsqueeze(2), None, None)


def softmax_grads(groups: Groups, grad: Tensor, weights: Tensor,
                  scores: Tensor | None, slope: float) -> Tensor:
    product = (grad * weights).contiguous()
    means = sum_rows(groups, product).index_select(0, groups.plan.index)
    out = product.addcmul_(means, weights, value=-1)
    return out if scores is None else leaky_backward(out, scores,
                                                     slope).contiguous()


def _by_place(a: Attention, rows: Rows) -> Attention:
    attr, keep = (None if x is None else rows.by_place(x)
                  for x in (a.edge_attr, a.keep))
    return a._replace(edge_attr=attr, keep=keep,
                      query=a.value if a.query is None else a.query)


def _attend(rows: Rows, a: Attention, like: Tensor, out: Tensor | None,
            spare: Tensor | None) -> Tensor:
    r"""Fills :obj:`out`, and returns the weights."""
    _, heads, channels = like.shape
    scores, weights = (like.new_empty(rows.count, heads) for _ in range(2))
    peaks, totals = (like.new_empty(rows.num_pieces, heads) for _ in range(2))
    depth = 0 if a.edge_weight is None else a.edge_weight.size(0)

    count, tile = head_tile(heads, channels)
    launch(attention.attend, (rows.num_pieces, count), rows.pieces, rows.other,
           *a[:7], scores, peaks, totals, out, spare, rows.size, SCORE=a.score,
           FACTOR=a.factor, DEPTH=depth, **tile)
    del tile['ROWS']
    launch(attention.merge_softmax, (rows.num_spare, count), rows.pieces,
           rows.ptr, peaks, totals, out, spare, rows.size, PIECE=PIECE, **tile)

    count, tile = flat_tile(heads)
    launch(attention.normalize, (triton.cdiv(rows.count, tile['ROWS']), count),
           rows.own, None if a.sorts_weights else rows.slots, scores, peaks,
           totals, weights, rows.size, rows.count, **tile)
    return weights
