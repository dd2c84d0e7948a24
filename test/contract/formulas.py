"""The documented formula of a model, on a dense matrix and in float64.

Each takes the model and the graphs that its sample is called with.
"""
import torch
import torch.nn.functional as F

from pyg_stable.checks.layer.measure import require_close

FORMULAS = {}


def formula(*names):
    def register(function):
        FORMULAS.update(dict.fromkeys(names, function))

    return register


def cases(name, subject):
    def compare():
        model, graphs = subject.build(), subject.graphs.ordinary()
        for weight in model.parameters():  # No bias stays at zero.
            weight.detach().add_(torch.rand_like(weight) / 5)
        out = subject.output(model, graphs)
        exact = graphs.map_floats(torch.Tensor.double)
        require_close(out, FORMULAS[name](model.double(), exact))

    if name in FORMULAS:
        yield 'dense', compare


def matrix(g, weighted=False):
    """Row i holds what node i receives."""
    out = g.x.new_zeros(len(g.x), len(g.x))
    out[g.edge_index[1], g.edge_index[0]] = g.edge_weight if weighted else 1
    return out


def normalized(adj, loops=False):
    if loops:
        adj = adj + torch.diag((adj.diag() == 0).to(adj.dtype))
    scale = adj.sum(1).rsqrt()
    return scale[:, None] * adj * scale


def gcn(conv, x, adj):
    return normalized(adj, loops=True) @ x @ conv.lin.weight.t() + conv.bias


def sage(conv, x, adj):
    return conv.lin_l(F.normalize(adj, p=1) @ x) + conv.lin_r(x)


def graph_norm(norm, x, g):
    mean = F.normalize((g.batch[:, None] == g.batch).to(x.dtype), p=1)
    x = x - norm.mean_scale * (mean @ x)
    return norm.weight * x / (mean @ x**2 + norm.eps).sqrt() + norm.bias


def with_jumps(layer, weighted):
    def run(m, g):
        xs = [g.x]
        for conv, norm in zip(m.convs, m.norms, strict=True):
            x = layer(conv, xs[-1], matrix(g, weighted))
            xs.append(graph_norm(norm, x, g).relu())
        return m.lin(torch.cat(xs[1:], dim=1))

    return run


formula('GCN')(with_jumps(gcn, True))
formula('GraphSAGE')(with_jumps(sage, False))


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


@formula('GAE')
def _(m, g):
    z = m.encoder(g.x)
    p = (z @ z.t()).sigmoid()[tuple(g.edge_index)]
    return -(p.log() + (1 - p).log()).mean()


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


@formula('SchNet', 'DimeNet', 'DimeNetPlusPlus', 'ViSNet')
def _(m, g):
    """An energy does not change when the molecule is turned and moved."""
    from contract_samples import SAMPLES

    turn = torch.linalg.qr(g.pos[:3]).Q
    moved = g.replace(pos=g.pos @ (turn * turn.det()) + 3)
    return SAMPLES[type(m).__name__].output(m, moved)
