r"""The backward of attention: passes over the targets find the gradients of
the scores, and passes over the sources add them up.
"""
from typing import Any

import torch
import triton
from torch import Tensor

from torch_geometric._ops.backends.triton.csr import TiledCSR
from torch_geometric._ops.backends.triton.kernels import additive
from torch_geometric._ops.backends.triton.launch import flat_tile, launch
from torch_geometric._ops.backends.triton.sddmm import edge_dots
from torch_geometric._ops.backends.triton.spmm import merge_hubs, weighted_sum
from torch_geometric._ops.message.attention import Attention
from torch_geometric._ops.segment.rows import leaky_backward

Grads = dict[str, Tensor]

_MOST_PARTS, _FEWEST_IN_PART = 1024, 64


def node_scores(a: Any) -> tuple[Tensor, Tensor]:
    return (a.value * a.att[0]).sum(-1), (a.query * a.att[1]).sum(-1)


class Backward:
    r"""Values for each edge come and go by their place among the targets."""
    def __init__(self, inputs: Attention, rows: TiledCSR, by_source: TiledCSR,
                 for_edge_attr: bool) -> None:
        self.a: Any = inputs
        self.rows, self.by_source = rows, by_source
        self.for_edge_attr = for_edge_attr and inputs.edge_attr is not None

    def run(self, out_grad: Tensor, weights: Tensor,
            weights_grad: Tensor | None) -> Grads:
        # The products below are between nodes, and stay in their own type.
        with torch.autocast(out_grad.device.type, enabled=False):
            return self._run(out_grad, weights, weights_grad)

    def _run(self, out_grad: Tensor, weights: Tensor,
             weights_grad: Tensor | None) -> Grads:
        a, rows = self.a, self.rows
        pulls = edge_dots(rows, rows.other, a.value, out_grad)
        if a.score == 'dot' and a.edge_attr is not None:
            pulls += edge_dots(rows, None, a.edge_attr,
                               self._to_features(out_grad))
        if a.keep is not None:
            pulls *= a.keep
        if weights_grad is not None:
            pulls += weights_grad
        means = rows.of_own(weighted_sum(rows, None, pulls * weights))
        # A slot that is left out has a weight of zero.
        scores_grad = pulls.sub_(means).mul_(weights)

        kept = weights if a.keep is None else weights * a.keep
        value_grad = self._sum_at_sources(out_grad, kept)
        if a.score == 'ends':
            return self._of_ends(scores_grad, value_grad)
        if a.score == 'additive':
            return self._of_additive(scores_grad, value_grad)
        return self._of_dot(scores_grad.mul_(a.factor), value_grad, out_grad,
                            kept)

    def _of_ends(self, grad: Tensor, value_grad: Tensor) -> Grads:
        a, rows = self.a, self.rows
        at_source, at_target = node_scores(a)
        z = at_source.index_select(0, rows.other).add_(rows.of_own(at_target))
        z = z if a.edge_attr is None else z.add_(a.edge_attr)
        grad = leaky_backward(grad, z, a.factor)
        sources = weighted_sum(self.by_source, self.by_source.slots,
                               grad).unsqueeze(2)
        targets = weighted_sum(rows, None, grad).unsqueeze(2)
        att = [(sources * a.value).sum(0), (targets * a.query).sum(0)]
        grads = dict(value=value_grad.addcmul_(sources, a.att[0]),
                     query=targets * a.att[1], att=torch.stack(att))
        return grads | ({'edge_attr': grad} if self.for_edge_attr else {})

    def _of_additive(self, grad: Tensor, value_grad: Tensor) -> Grads:
        r"""A leaky ReLU is its slope times its argument, so each term of that
        has its share in the gradient of :obj:`att`.
        """
        a, by_source = self.a, self.by_source
        targets = self._sloped(self.rows, None, a.value, a.query, grad)
        sources = self._sloped(by_source, by_source.slots, a.query, a.value,
                               grad)
        att = (targets * a.query).sum(0) + (sources * a.value).sum(0)
        grads = dict(value=value_grad.addcmul_(sources, a.att),
                     query=targets.mul_(a.att), att=att)
        if a.edge_attr is not None:
            self._add_edge_term(grads, grad)
        return grads

    def _sloped(self, rows: TiledCSR, slots: Tensor | None, x: Tensor,
                own: Tensor, grad: Tensor) -> Tensor:
        a = self.a
        out, spare = rows.new_results(x, *x.shape[1:])
        count, tile = flat_tile(x.size(1) * x.size(2))
        launch(additive.sloped_sum, (rows.num_pieces, count), rows.pieces,
               rows.other, slots, x, own, a.edge_attr, a.edge_weight, grad,
               out, spare, rows.size, SLOPE=a.factor, CHANNELS=x.size(2),
               DEPTH=0 if a.edge_attr is None else a.edge_attr.size(1), **tile)
        return merge_hubs(rows, out, spare)

    def _add_edge_term(self, grads: Grads, grad: Tensor) -> None:
        a, rows = self.a, self.rows
        depth, width = a.edge_weight.shape
        count, tile = flat_tile(width)
        del tile['ROWS']
        step = max(triton.cdiv(rows.count, _MOST_PARTS), _FEWEST_IN_PART)
        parts = grad.new_empty(triton.cdiv(rows.count, step), depth, width)
        attr_grad = (grad.new_zeros(rows.count, count, depth)
                     if self.for_edge_attr else None)
        launch(additive.edge_term_grads, (parts.size(0), count), rows.own,
               rows.other, rows.ptr, a.value, a.query, a.att, a.edge_attr,
               a.edge_weight, grad, attr_grad, parts, rows.size, step,
               SLOPE=a.factor, DEPTH=depth,
               PADDED=triton.next_power_of_2(depth), CHANNELS=a.value.size(2),
               **tile)
        total = parts.sum(0)
        grads['att'] += (total * a.edge_weight).sum(0).view(grads['att'].shape)
        grads['edge_weight'] = total * a.att.reshape(1, width)
        if attr_grad is not None:
            grads['edge_attr'] = attr_grad.sum(1)

    def _of_dot(self, grad: Tensor, value_grad: Tensor, out_grad: Tensor,
                kept: Tensor) -> Grads:
        a, rows = self.a, self.rows
        grads = dict(value=value_grad, key=self._sum_at_sources(a.query, grad),
                     query=weighted_sum(rows, rows.other, a.key, grad))
        if a.edge_attr is None:
            return grads

        # The edge term was added both to the keys and to the values.
        attr = a.edge_attr.unsqueeze(1)
        of_keys, of_values = (weighted_sum(rows, None, attr, weight)
                              for weight in (grad, kept))
        grads['query'] += torch.einsum('nhd,dhc->nhc', of_keys,
                                       self._projection())
        grads['edge_weight'] = (
            torch.einsum('nhd,nhc->dhc', of_keys, a.query) +
            torch.einsum('nhd,nhc->dhc', of_values, out_grad))
        if self.for_edge_attr:
            total = grads['edge_attr'] = torch.zeros_like(a.edge_attr)
            for weight, x in (grad, a.query), (kept, out_grad):
                for head, pulled in enumerate(self._to_features(x).unbind(1)):
                    total.addcmul_(rows.of_own(pulled), weight[:, head, None])
        return grads

    def _sum_at_sources(self, x: Tensor, weight: Tensor) -> Tensor:
        rows = self.by_source
        return weighted_sum(rows, rows.other, x, weight, rows.slots)

    def _projection(self) -> Tensor:
        return self.a.edge_weight.unflatten(1, self.a.value.shape[1:])

    def _to_features(self, x: Tensor) -> Tensor:
        return torch.einsum('nhc,dhc->nhd', x, self._projection())
