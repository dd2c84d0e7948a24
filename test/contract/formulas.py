"""The formulas of message passing, embedding and knowledge graph models."""
import torch
import torch.nn.functional as F
from formula_checks import (
    formula,
    gcn,
    layer_norm,
    masked_softmax,
    matrix,
    members,
    normalized,
    pairs,
    same_graph,
)
from torch.distributions import Normal, kl_divergence

from pyg_stable.checks.layer.subject import seed


def sage(conv, x, adj):
    return conv.lin_l(F.normalize(adj, p=1) @ x) + conv.lin_r(x)


def graph_norm(norm, x, g):
    mean = F.normalize(same_graph(g).to(x.dtype), p=1)
    x = x - norm.mean_scale * (mean @ x)
    return norm.weight * x / (mean @ x**2 + norm.eps).sqrt() + norm.bias


def gat(conv, x, adj, target=None):
    source = conv.lin(x)
    target = source if target is None else conv.lin(target)
    scores = (target @ conv.att_dst.view(-1, 1) +
              source @ conv.att_src.flatten())
    scores = F.leaky_relu(scores, conv.negative_slope)
    return masked_softmax(scores, adj > 0) @ source + conv.bias


def gin(conv, x, g):
    first, second = conv.nn.lins
    x = first(matrix(g) @ x + (1 + conv.eps) * x)
    return second(graph_norm(conv.nn.norms[0], x, g).relu())


def edge_conv(conv, x, g):
    (first, second), linked = conv.nn.lins, matrix(g) > 0
    own, other = pairs(x)
    edges = first(torch.cat([own, other - own], dim=2))[linked]
    of_edges = g.replace(batch=g.batch[linked.nonzero()[:, 0]])
    out = torch.full_like(own, -torch.inf)
    out[linked] = second(graph_norm(conv.nn.norms[0], edges, of_edges).relu())
    return out.amax(1)


def pna(conv, x, g):
    messages = conv.pre_nns[0](torch.cat(pairs(x), dim=2))
    mean = torch.einsum('ij,ijc->ic', F.normalize(matrix(g), p=1), messages)
    return conv.lin(conv.post_nns[0](torch.cat([x, mean], dim=1)))


def with_jumps(name, layer, normalize=graph_norm):
    @formula(name, also=[dict(jk=None)])
    def _(m, g):
        xs = [g.x]
        for conv, norm in zip(m.convs, m.norms, strict=True):
            x = layer(conv, xs[-1], g)
            is_last = conv is m.convs[-1] and m.jk_mode is None
            xs.append(x if is_last else normalize(norm, x, g).relu())
        return m.lin(torch.cat(xs[1:], dim=1)) if m.jk_mode else xs[-1]


with_jumps('GCN', lambda conv, x, g: gcn(conv, x, matrix(g, True)))
with_jumps('GraphSAGE', lambda conv, x, g: sage(conv, x, matrix(g)))
with_jumps('GAT', lambda conv, x, g: gat(conv, x,
                                         matrix(g) + torch.eye(len(x))))
with_jumps('GIN', gin)
with_jumps('EdgeCNN', edge_conv)
with_jumps('PNA', pna, lambda norm, x, g: layer_norm(norm, x, same_graph(g)))


@formula('MLP', also=[dict(act_first=True), dict(plain_last=False)])
def _(m, g):
    def hidden(x, norm):
        if m.act_first:
            return layer_norm(norm, x.relu(), same_graph(g))
        return layer_norm(norm, x, same_graph(g)).relu()

    x = m.lins[1](hidden(m.lins[0](g.x), m.norms[0]))
    return x if m.plain_last else hidden(x, m.norms[1])


@formula('JumpingKnowledge', also=[dict(mode='cat'), dict(mode='max')])
def _(m, g):
    a, b = g.x, g.x.sin()
    if m.mode != 'lstm':
        return torch.cat([a, b], 1) if m.mode == 'cat' else a.maximum(b)
    scores = m.att(m.lstm(torch.stack([a, b], dim=1))[0])
    return b.lerp(a, (scores[:, 0] - scores[:, 1]).sigmoid())


@formula('HeteroJumpingKnowledge')
def _(m, g):
    return g.x.maximum(g.x / 2)


@formula('MetaLayer')
def _(m, g):
    return (g.x[:, None] * g.x)[tuple(g.edge_index)]


@formula('SignedGCN', also=[dict(num_layers=3)])
def _(m, g):
    friend, foe = F.normalize(matrix(g), p=1), F.normalize(matrix(g).t(), p=1)

    def step(conv, near, far, pos, neg):
        return ((conv.lin_pos_l(near) + conv.lin_pos_r(pos)).relu(),
                (conv.lin_neg_l(far) + conv.lin_neg_r(neg)).relu())

    pos, neg = step(m.conv1, friend @ g.x, foe @ g.x, g.x, g.x)
    for conv in m.convs:
        pos, neg = step(conv, torch.cat([friend @ pos, foe @ neg], 1),
                        torch.cat([friend @ neg, foe @ pos], 1), pos, neg)
    return torch.cat([pos, neg], dim=1)


@formula('GraphUNet', also=[dict(sum_res=False), dict(depth=1)])
def _(m, g):
    def conv(layer, x, adj):  # A loop that is added weighs two.
        return gcn(layer, x, adj + 2 * torch.diag(adj.diag() == 0))

    def level(depth, x, adj, batch):
        x = conv(m.down_convs[depth], x, adj).relu()
        if depth == m.depth:
            return x
        axis = F.normalize(m.pools[depth].select.weight)[0]
        score = (x @ axis).tanh()
        rivals = batch[:, None] == batch
        rank = (rivals & (score > score[:, None])).sum(1)
        kept = rank < rivals.sum(1) / 2
        walks = adj.clone().fill_diagonal_(1).matrix_power(2).fill_diagonal_(0)
        up = torch.zeros_like(x)
        up[kept] = level(depth + 1, (x * score[:, None])[kept],
                         walks[kept][:, kept], batch[kept])
        x = x + up if m.sum_res else torch.cat([x, up], dim=1)
        x = conv(m.up_convs[-1 - depth], x, adj)
        return x.relu() if depth > 0 else x

    return level(0, g.x, matrix(g), g.batch)


@formula('AttentiveFP')
def _(m, g):
    x, adj, gate = F.leaky_relu(m.lin1(g.x)), matrix(g), m.gate_conv
    bonds = x.new_zeros(*adj.shape, g.edge_attr.size(1))
    bonds[g.edge_index[1], g.edge_index[0]] = g.edge_attr
    keys = F.leaky_relu(gate.lin1(torch.cat([pairs(x)[1], bonds], dim=2)))
    scores = F.leaky_relu(keys @ gate.att_l[0] + x @ gate.att_r.t())
    context = masked_softmax(scores, adj) @ gate.lin2(x) + gate.bias
    x = m.gru(F.elu(context), x).relu()
    for conv, gru in zip(m.atom_convs, m.atom_grus, strict=True):
        x = gru(F.elu(gat(conv, x, adj)), x).relu()
    out = members(g) @ x
    for _ in range(m.num_timesteps):
        out = m.mol_gru(F.elu(gat(m.mol_conv, x, members(g), out)), out).relu()
    return m.lin2(out)


@formula('NeuralFingerprint')
def _(m, g):
    x, out, adj = g.x, 0, matrix(g)
    degrees = adj.sum(1).long().clamp(max=10).tolist()
    for conv, lin in zip(m.convs, m.lins, strict=True):
        x = torch.stack([
            conv.lins_l[d](adj[i] @ x) + conv.lins_r[d](x[i])
            for i, d in enumerate(degrees)
        ]).sigmoid()
        out = out + members(g) @ lin(x).softmax(1)
    return out


@formula('GPSE',
         also=[dict(stage_type='stack', has_l2norm=False, has_bn=False)])
def _(m, g):
    def finish(layer, x):
        x = layer.post_layer(x)
        return F.normalize(x) if layer.has_l2_norm else x

    def dense(layer, x):
        return finish(layer, layer.layer.model(x))

    x = dense(m.pre_mp.Layer_0, g.x)
    for layer in m.mp.children():
        conv = layer.layer.model
        gate = (conv.lin_key(x)[:, None] + conv.lin_query(x)).sigmoid()
        out = torch.einsum('ij,ijc,jc->ic', matrix(g), gate, conv.lin_value(x))
        out = out + conv.lin_skip(x) + (0 if conv.bias is None else conv.bias)
        x = finish(layer, out) + x * (m.mp.stage_type == 'skipsum')
    heads = [head.model for head in m.post_mp.node_post_mps]
    return torch.cat([
        last.model(dense(first.Layer_0, F.normalize(x)))
        for first, last in heads
    ], dim=1)


@formula('GPSENodeEncoder')
def _(m, g):
    first, _, second, _ = m.pe_encoder
    encoding = second(first(m.raw_norm(g.pos)).relu()).relu()
    return torch.cat([m.linear_x(g.x), encoding], dim=1)


@formula('Node2Vec', 'MetaPath2Vec')
def _(m, g):
    seed(1)  # The walks that the sample drew.
    walks = (getattr(m, '_sample', None) or m.sample)([0, 5])
    scores = m.embedding.weight @ m.embedding.weight.t()
    real, fake = (scores[walk[:, :1], walk[:, 1:]] for walk in walks)
    return -F.logsigmoid(real).mean() - F.logsigmoid(-fake).mean()


@formula('RENet', also=[dict(num_layers=2)])
def _(m, g):
    def predict(own, other, gru, lin):
        own, relation = m.ent[own], m.rel[g.edge_type]
        steps = [
            torch.cat(
                [own, m.ent[other] * (g.edge_type == t)[:, None], relation], 1)
            for t in range(m.seq_len)
        ]
        history = gru(torch.stack(steps, dim=1))[0][:, -1]
        return lin(torch.cat([own, history, relation], 1)).log_softmax(1)

    sub, obj = g.edge_index
    return torch.cat([
        predict(sub, obj, m.sub_gru, m.sub_lin),
        predict(obj, sub, m.obj_gru, m.obj_lin)
    ], dim=1)


@formula('TGNMemory')
def _(m, g):
    time = m.time_enc.lin((g.edge_type[:, None] + 1).double()).cos()
    messages = torch.cat([
        torch.cat([m.memory[own], m.memory[other], g.edge_attr, time], dim=1)
        for own, other in (g.edge_index, g.edge_index.flip(0))
    ])
    receives = F.one_hot(g.edge_index.flatten()).t().double()
    return m.gru(F.normalize(receives, p=1) @ messages, m.memory)


@formula('Sequential')
def _(m, g):
    return m[1](gcn(m[0], g.x, matrix(g)))


@formula('RECT_L')
def _(m, g):
    return m.lin(gcn(m.conv, g.x, matrix(g, True)))


@formula('DeepGCNLayer')
def _(m, g):
    x = F.layer_norm(g.x, g.x.shape[1:], m.norm.weight, m.norm.bias)
    return g.x + gcn(m.conv, x.relu(), matrix(g))


@formula('GroupAddRev')
def _(m, g):
    first, second = g.x.chunk(2, dim=1)
    first = first + gcn(m.convs[0], second, matrix(g))
    return torch.cat([first, second + gcn(m.convs[1], first, matrix(g))], 1)


@formula('PMLP')
def _(m, g):
    mean = F.normalize(matrix(g) + torch.eye(len(g.x)), p=1)
    first, second = m.lins
    x = (mean @ g.x @ first.weight.t() + first.bias).relu()
    return mean @ x @ second.weight.t() + second.bias


@formula('LINKX')
def _(m, g):
    a = matrix(g, True) @ m.edge_lin.weight + m.edge_lin.bias
    x = m.node_mlp(g.x)
    return m.final_mlp((m.cat_lin1(a) + m.cat_lin2(x) + a + x).relu())


@formula('LightGCN')
def _(m, g):
    adj = normalized(matrix(g, True))
    z = sum(adj.matrix_power(k) for k in range(3)) @ m.embedding.weight / 3
    return (z @ z.t())[tuple(g.edge_index)]


def spread(y, g, after=lambda y: y.clamp(0, 1)):
    out = y
    for _ in range(2):
        out = after((normalized(matrix(g)) @ out + y) / 2)
    return out


@formula('LabelPropagation')
def _(m, g):
    return spread(g.x.softmax(1), g)


@formula('CorrectAndSmooth')
def _(m, g):
    y, known = g.x.softmax(1), (g.node_type == 0)[:, None]
    error = known * (y.flip(1) - y)
    fixed = y + spread(error, g, lambda out: error.where(known, out))
    return spread(y.flip(1).where(known, fixed), g)


@formula('InnerProductDecoder')
def _(m, g):
    return (g.x @ g.x.t()).sigmoid()[tuple(g.edge_index)]


@formula('GAE', 'ARGA', 'VGAE', 'ARGVA')
def _(m, g):
    z, loss = m.encoder(g.x), 0
    if isinstance(z, tuple):
        z, log_std = z
        divergence = kl_divergence(Normal(z, log_std.exp()), Normal(0, 1))
        loss = divergence.sum(1).mean()
    if hasattr(m, 'discriminator'):
        loss = loss - F.logsigmoid(m.discriminator(z)).mean()
    p = (z @ z.t()).sigmoid()[tuple(g.edge_index)]
    return loss - (p.log() + (1 - p).log()).mean()


@formula('DeepGraphInfomax')
def _(m, g):
    real, fake = m.encoder(g.x), m.encoder(g.x.flip(1))
    summary = m.weight @ real.mean(0).sigmoid()
    return -(F.logsigmoid(real @ summary) +
             F.logsigmoid(-fake @ summary)).mean()


@formula('ARLinkPredictor')
def _(m, g):
    h = m.lins[0](g.x).relu()
    a, r = m.lin_attract(h), m.lin_repel(h)
    return (a @ a.t() - r @ r.t()).sigmoid()[tuple(g.edge_index)]


@formula('MaskLabel')
def _(m, g):
    return g.x + (g.pos[:, :1] > 0) * m.emb.weight[g.node_type]


@formula('TransE')
def _(m, g):
    head, tail = F.normalize(m.node_emb.weight, p=1)[g.edge_index]
    return -(head + m.rel_emb.weight[g.edge_type] - tail).abs().sum(1)


@formula('DistMult')
def _(m, g):
    head, tail = m.node_emb.weight[g.edge_index]
    relation = m.rel_emb.weight.diag_embed()[g.edge_type]
    return torch.einsum('ei,eij,ej->e', head, relation, tail)


def complex_ends(m, g):
    return torch.complex(m.node_emb.weight, m.node_emb_im.weight)[g.edge_index]


@formula('ComplEx')
def _(m, g):
    head, tail = complex_ends(m, g)
    relation = torch.complex(m.rel_emb.weight, m.rel_emb_im.weight)
    return (head * relation[g.edge_type] * tail.conj()).sum(1).real


@formula('RotatE')
def _(m, g):
    head, tail = complex_ends(m, g)
    turn = (1j * m.rel_emb.weight[g.edge_type]).exp()
    return m.margin - (head * turn - tail).abs().norm(dim=1)
