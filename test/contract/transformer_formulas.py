"""The formulas of graph transformers, with the whole attention matrix."""
import torch
import torch.nn.functional as F
from formula_checks import (
    formula,
    gcn,
    layer_norm,
    masked_softmax,
    matrix,
    same_graph,
)


@formula('SGFormer', also=[dict(trans_num_heads=2, aggregate='cat')])
def _(m, g):
    together, far, near = same_graph(g), m.trans_conv, m.graph_conv
    x = far.bns[0](far.fcs[0](g.x)).relu()
    for attn, norm in zip(far.attns, far.bns[1:], strict=True):
        q, k, v = (lin(x).unflatten(1, (attn.heads, -1)).transpose(0, 1)
                   for lin in (attn.q, attn.k, attn.v))
        cosines = F.normalize(q, dim=2) @ F.normalize(k, dim=2).mT
        weights = torch.eye(len(x)) + cosines * together / together.sum(1)
        out = (weights @ v / weights.sum(2, keepdim=True)).mean(0)
        x = norm((out + x) / 2).relu()

    y = start = near.bns[0](near.fcs[0](g.x)).relu()
    for conv, norm in zip(near.convs, near.bns[1:], strict=True):
        y = norm(gcn(conv, y, matrix(g))).relu() + start
    both = torch.cat([x, y], 1) if m.aggregate == 'cat' else (x + y) / 2
    return m.fc(both).log_softmax(1)


@formula(
    'Polynormer', also=[
        dict(heads=2, local_layers=2, global_layers=2),
        dict(heads=3, qk_shared=True, pre_ln=True, post_bn=False),
    ])
def _(m, g):
    x, total = g.x, 0
    for i, conv in enumerate(m.local_convs):
        x = m.pre_lns[i](x) if m.pre_ln else x
        gate = m.h_lins[i](x).relu()
        x = gcn(conv, x, matrix(g)) + m.lins[i](x)
        x = (m.post_bns[i](x) if m.post_bn else x).relu()
        x = m.lns[i](gate * x).lerp(x, m.beta)
        total = total + x

    x = m.ln(total)
    for attn in m.global_attn:
        query = attn.k if attn.qk_shared else attn.q
        q, k, v = (lin(x).unflatten(1, (-1, attn.heads))
                   for lin in (query, attn.k, attn.v))
        weights = torch.einsum('ich,jch->hij', q.sigmoid(), k.sigmoid())
        weights = F.normalize(weights * same_graph(g), p=1, dim=2)
        out = torch.einsum('hij,jch->ich', weights, v).flatten(1)
        x = attn.lin_out(attn.lns(out) * (attn.h_lins(x) + m.beta)).relu()
    return m.pred_global(x).log_softmax(1)


@formula(
    'LPFormer', also=[
        dict(num_heads=2, num_transformer_layers=2),
        dict(ppr_thresholds=[0.03, 0.07, 0.11]),
        dict(ppr_thresholds=[0, 0.07, 1]),
        dict(ppr_thresholds=[0, 1, 1]),
    ])
def _(m, g):
    first, second = m.gnn.convs
    whole = torch.ones(len(g.x), len(g.x))
    x = layer_norm(m.gnn.norms[0], gcn(first, g.x, matrix(g)), whole).relu()
    x = m.gnn_norm(gcn(second, x, matrix(g)))

    # A row for each link, and a column for each node that it may attend to.
    (a, b), adj = g.edge_index, matrix(g).t()
    ranks = F.normalize(adj, p=1).matrix_power(2)
    ranks = torch.stack([ranks[a], ranks[b]], dim=2)
    ends = (adj[a] > 0).long() + (adj[b] > 0)
    kinds = [(ends == count) & (ranks.amin(2) >= least)
             for count, least in ((2, m.thresh_cn), (1, m.thresh_1hop),
                                  (0, m.thresh_non1hop))]
    encoders = m.ppr_encoder_cn, m.ppr_encoder_onehop, m.ppr_encoder_non1hop
    places = sum(kind[..., None] * (mlp(ranks) + mlp(ranks.flip(2)))
                 for kind, mlp in zip(kinds, encoders, strict=True))
    nodes = torch.cat([x.expand_as(places), places], dim=2)

    links = torch.cat([x[a], x[b]], dim=1)
    for layer in m.att_layers:
        query = sum(map(layer.lin_l, links.chunk(2, dim=1)))[:, None]
        query, keys = (t.unflatten(2, (layer.heads, -1))
                       for t in (query, layer.lin_r(nodes)))
        scores = (F.leaky_relu(query * keys, 0.2) * layer.att).sum(3)
        weights = masked_softmax(scores, sum(kinds)[..., None])
        out = torch.einsum('enh,enhc->ehc', weights, keys).flatten(1)
        links = layer.post_att_norm(out + layer.bias)

    counts = torch.stack([*kinds, kinds[0] | kinds[1]], dim=2).sum(1)
    links = m.pairwise_lin(torch.cat([links, counts], dim=1))
    return m.score_func(torch.cat([m.elementwise_lin(x[a] * x[b]), links], 1))
