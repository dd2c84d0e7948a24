"""The formulas of the models of atoms, on all pairs and triplets.

The place [i, j] belongs to the edge from j to i, and [i, j, k] to the way from
k over j to i.
"""
import math

import numpy as np
import torch
import torch.nn.functional as F
from formula_checks import formula, matrix, members, pairs, same_graph
from scipy import optimize, special


def geometry(g, cutoff):
    """Returns the vectors from j to i, their lengths, and which are edges."""
    vectors = g.pos[:, None] - g.pos
    lengths = vectors.norm(dim=2, keepdim=True)
    near = same_graph(g)[..., None] & (lengths > 0) & (lengths < cutoff)
    return vectors, lengths, near


def triplets(near):
    other = ~torch.eye(len(near), dtype=torch.bool)
    return near[:, :, None] & near & other[:, None, :, None]


def gaussians(lengths, stop, count):
    steps = lengths * (count - 1) / stop - torch.arange(count)
    return (-steps**2 / 2).exp()


def fade(lengths, cutoff):
    return (lengths * math.pi / cutoff / 2).cos()**2


def shifted_softplus(x):
    return ((1 + x.exp()) / 2).log()


@formula('SchNet', also=[dict(num_interactions=2, mean=1.0, std=2.0)])
def _(m, g):
    _, lengths, _ = geometry(g, m.cutoff)
    near = matrix(g).fill_diagonal_(0)[..., None]  # The sample gives edges.
    x = m.embedding.weight[g.node_type + 1]
    for block in m.interactions:
        filters = block.mlp(gaussians(lengths, m.cutoff, m.num_gaussians))
        filters = filters * fade(lengths, m.cutoff) * near
        out = block.conv.lin2((filters * block.conv.lin1(x)).sum(1))
        x = x + block.lin(shifted_softplus(out))
    x = m.lin2(shifted_softplus(m.lin1(x)))
    return members(g) @ (x * (m.std or 1) + (m.mean or 0))


def bessel_roots(order, count):
    grid = np.arange(0.5, 40, 0.5)
    signs = np.sign(special.spherical_jn(order, grid))
    return np.array([
        optimize.brentq(lambda x: special.spherical_jn(order, x), x, x + 0.5)
        for x in grid[:-1][signs[:-1] != signs[1:]][:count]
    ])


def spherical_basis(layer, scaled, cosines):
    out = []
    for order in range(layer.num_spherical):
        roots = bessel_roots(order, layer.num_radial)
        radial = special.spherical_jn(order, scaled.numpy() * roots)
        radial *= 2**0.5 / abs(special.spherical_jn(order + 1, roots))
        angular = special.eval_legendre(order, cosines.numpy())
        angular *= math.sqrt((2 * order + 1) / 4 / math.pi)
        out.append(torch.from_numpy(radial * angular[..., None]))
    return torch.cat(out, dim=3)


@formula('DimeNet', 'DimeNetPlusPlus',
         also=[dict(cutoff=2.5, num_blocks=2, envelope_exponent=3)])
def _(m, g):
    vectors, lengths, near = geometry(g, m.cutoff)
    d, p = lengths.where(near, m.cutoff) / m.cutoff, m.rbf.envelope.p
    envelope = (1 - (p + 1) * (p + 2) / 2 * d**p + p *
                (p + 2) * d**(p + 1) - p * (p + 1) / 2 * d**(p + 2)) / d
    rbf = envelope * (m.rbf.freq * d).sin()

    # The published weights of DimeNet measure the angle at i, and not at j.
    is_plus = type(m).__name__ == 'DimeNetPlusPlus'
    units = F.normalize(vectors, dim=2)
    cosines = torch.einsum('ijc,jkc->ijk' if is_plus else 'ijc,ikc->ijk',
                           units, units)
    sbf = envelope * spherical_basis(m.sbf, d, cosines) * triplets(near)

    def read(block, x):
        x = (block.lin_rbf(rbf) * x * near).sum(1)
        x = block.lin_up(x) if is_plus else x
        for lin in block.lins:
            x = F.silu(lin(x))
        return block.lin(x)

    def residuals(layers, x):
        for layer in layers:
            x = x + F.silu(layer.lin2(F.silu(layer.lin1(x))))
        return x

    def incoming(block, x):
        x = F.silu(block.lin_kj(x))
        if not is_plus:
            return torch.einsum('ijkb,jkc,obc->ijo', block.lin_sbf(sbf),
                                x * block.lin_rbf(rbf), block.W)
        x = F.silu(block.lin_down(x * block.lin_rbf2(block.lin_rbf1(rbf))))
        x = (x * block.lin_sbf2(block.lin_sbf1(sbf))).sum(2)
        return F.silu(block.lin_up(x))

    atoms = pairs(m.emb.emb.weight[g.node_type + 1])
    x = F.silu(m.emb.lin(torch.cat([*atoms, F.silu(m.emb.lin_rbf(rbf))], 2)))
    out = read(m.output_blocks[0], x)
    for i, block in enumerate(m.interaction_blocks, 1):
        h = F.silu(block.lin_ji(x)) + incoming(block, x)
        h = F.silu(block.lin(residuals(block.layers_before_skip, h)))
        x = residuals(block.layers_after_skip, h + x)
        out = out + read(m.output_blocks[i], x)
    return members(g) @ out


@formula('GNNFF', also=[dict(cutoff=2.5, num_layers=2)])
def _(m, g):
    def normed(norm, x):
        return norm(x.flatten(0, -2)).view_as(x)

    def gated(lin, norm, *inputs):
        x = torch.cat(torch.broadcast_tensors(*inputs), dim=-1)
        gate, core = normed(norm, lin(x)).chunk(2, dim=-1)
        return gate.sigmoid() * core.tanh()

    vectors, lengths, near = geometry(g, m.cutoff)
    x = m.node_emb(g.node_type + 1)
    e = gaussians(lengths, 5, len(m.edge_emb.offset))
    for node, edge in zip(m.node_blocks, m.edge_blocks, strict=True):
        out = gated(node.lin_c1, node.bn_c1, x[:, None], e)
        x = (x + node.bn((out * near).sum(1))).tanh()
        two = gated(edge.lin_c2, edge.bn_c2, x[:, None] * x)
        three = gated(edge.lin_c3, edge.bn_c3, x[:, None, None], x[:, None], x,
                      e[:, :, None], e)
        three = (three * triplets(near)).sum(2)
        e = (e + normed(edge.bn_c2_2, two) +
             normed(edge.bn_c3_2, three)).tanh()
    return (m.force_predictor(e) * F.normalize(vectors, dim=2) * near).sum(1)


@formula('ViSNet', also=[dict(cutoff=2.5, num_layers=3, vertex=True, std=2.0)])
def _(m, g):
    net, z = m.representation_model, g.node_type + 1
    vectors, lengths, near = geometry(g, net.cutoff)
    units = F.normalize(-vectors, dim=2)[..., None]
    reach = fade(lengths,
                 net.cutoff) * (near | torch.eye(len(z)).bool()[..., None])
    basis = net.distance_expansion
    decay = (-5 * lengths / net.cutoff).exp()
    rbf = reach * (-basis.betas * (decay - basis.means)**2).exp()

    def across(first, second):
        """The product of what is perpendicular to the edge."""
        return ((first * second).sum(2) - (first * units).sum(2) *
                (second * units).sum(2))

    around = net.neighbor_embedding
    out = around.distance_proj(rbf) * reach * near * around.embedding(z)
    x = around.combine(torch.cat([net.embedding(z), out.sum(1)], dim=1))
    e = sum(pairs(x)) * net.edge_embedding.edge_proj(rbf)
    vec = x.new_zeros(len(x), 3, x.size(1))
    for layer in net.vis_mp_layers:
        h = layer.layernorm(x)
        scores = (layer.q_proj(h)[:, None] * layer.k_proj(h) *
                  F.silu(layer.dk_proj(e)))
        scores = F.silu(scores.unflatten(2, (layer.num_heads, -1)).sum(3))
        sent = (layer.v_proj(h) * F.silu(layer.dv_proj(e)) * reach *
                scores.repeat_interleave(layer.head_dim, dim=2))
        keep, push = F.silu(layer.s_proj(sent))[:, :, None].chunk(2, dim=3)
        moved = ((vec * keep + push * units) * (reach > 0)[..., None]).sum(1)
        if not layer.last_layer:
            own = vec[:, None]
            angles = [across(layer.w_trg_proj(own), layer.w_src_proj(vec))]
            if net.vis_mp_layers[0].f_proj.out_features > x.size(1):
                angles += [
                    across(layer.t_trg_proj(own), layer.t_src_proj(own))
                ]
            terms = F.silu(layer.f_proj(e)) * torch.cat(angles, dim=2)
            e = e + sum(terms.chunk(len(angles), dim=2))
        a, b, c = layer.vec_proj(vec).chunk(3, dim=2)
        of_vec, of_dot, plain = layer.o_proj(sent.sum(1)).chunk(3, dim=1)
        x = x + (a * b).sum(1) * of_dot + plain
        vec = vec + c * of_vec[:, None] + moved

    x = net.out_norm(x)
    for block in m.output_model.output_network:
        x = torch.cat([x, block.vec1_proj(vec).norm(dim=1)], dim=1)
        x, gate = block.update_net(x).chunk(2, dim=1)
        x = F.silu(x) if block.act else x
        vec = gate[:, None] * block.vec2_proj(vec)
    return members(g) @ (x * m.std + m.prior_model.atomref(z)) + m.mean
