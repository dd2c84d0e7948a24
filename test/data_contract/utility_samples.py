"""Each graph utility, beside the same result by brute force or by NetworkX.

A sample takes a `Graph`, and returns what it found and what is right.
"""
import itertools
from collections import Counter
from typing import NamedTuple

import networkx as nx
import numpy as np
import pytest
import scipy.sparse.csgraph
import torch

from torch_geometric import utils as U
from torch_geometric.data import Data, HeteroData

SAMPLES = {}


class Graph(NamedTuple):
    size: int
    index: torch.Tensor
    tags: torch.Tensor  # One weight for each edge, and each is different.
    batch: torch.Tensor  # In any order.

    @property
    def edges(self):
        return triples(self.index, self.tags)

    @property
    def pairs(self):
        return triples(self.index)

    @property
    def dense(self):
        out = np.zeros((self.size, self.size))
        for i, j, tag in self.edges:
            out[i, j] += tag
        return out

    @property
    def members(self):
        return [[i for i in range(self.size) if self.batch[i] == graph]
                for graph in range(int(self.batch.max()) + 1)]

    @property
    def networkx(self):
        out = nx.empty_graph(self.size, nx.MultiDiGraph)
        out.add_edges_from(self.pairs)
        return out


def triples(index, *tags):
    return sorted(
        zip(*index.tolist(), *(t.tolist() for t in tags), strict=True))


def entries(dense):
    return [(i, j, dense[i, j]) for i, j in zip(*dense.nonzero(), strict=True)]


def close(value):
    return pytest.approx(np.asarray(value), abs=1e-5, nan_ok=True)


def sample(*names):
    def add(function):
        SAMPLES.update(dict.fromkeys(names or [function.__name__], function))
        return function

    return add


def loops(g, are_loops=True):
    return [edge for edge in g.edges if (edge[0] == edge[1]) == are_loops]


def free_pairs(g, nodes):
    return set(itertools.permutations(nodes, 2)) - set(g.pairs)


def induced(g, sources, targets):
    return sorted((sources.index(i), targets.index(j), tag)
                  for i, j, tag in g.edges if i in sources and j in targets)


@sample()
def degree(g):
    return (U.degree(g.index[0], g.size).tolist(),
            [count for _, count in g.networkx.out_degree])


@sample()
def sort_edge_index(g):
    index, tags = U.sort_edge_index(g.index, g.tags)
    return ((triples(index,
                     tags), [*map(tuple,
                                  index.t().tolist())]), (g.edges, g.pairs))


@sample()
def coalesce(g):
    return triples(*U.coalesce(g.index, g.tags)), entries(g.dense)


@sample()
def to_undirected(g):
    return (triples(*U.to_undirected(g.index, g.tags)),
            entries(g.dense + g.dense.T))


@sample()
def is_undirected(g):
    both = torch.cat([g.index, g.index.flip([0, 1])], dim=1)
    tags = torch.cat([g.tags, g.tags.flip(0)])
    return ((U.is_undirected(g.index), U.is_undirected(both, tags)),
            (g.pairs == triples(g.index.flip(0)), True))


@sample('contains_self_loops', 'remove_self_loops', 'segregate_self_loops')
def split_loops(g):
    parts = U.segregate_self_loops(g.index, g.tags)
    return ([
        U.contains_self_loops(g.index),
        triples(*U.remove_self_loops(g.index, g.tags)),
        triples(*parts[:2]),
        triples(*parts[2:])
    ], [bool(loops(g)), *[loops(g, False)] * 2,
        loops(g)])


@sample()
def add_self_loops(g):
    return (triples(*U.add_self_loops(g.index, g.tags, 0.5, g.size)),
            sorted(g.edges + [(i, i, 0.5) for i in range(g.size)]))


@sample('add_remaining_self_loops', 'get_self_loop_attr')
def one_loop_each(g):
    own = [sum(t for j, _, t in loops(g) if j == i) for i in range(g.size)]
    return ((triples(*U.add_remaining_self_loops(g.index, g.tags, 0, g.size)),
             U.get_self_loop_attr(g.index, g.tags, g.size).tolist()),
            (sorted(loops(g, False) + [(i, i, t)
                                       for i, t in enumerate(own)]), own))


@sample('contains_isolated_nodes', 'remove_isolated_nodes')
def isolated(g):
    linked = sorted({i for edge in loops(g, False) for i in edge[:2]})
    index, tags, mask = U.remove_isolated_nodes(g.index, g.tags, g.size)
    return ((triples(index, tags), U.mask_to_index(mask).tolist(),
             U.contains_isolated_nodes(g.index, g.size)),
            (induced(g, linked, linked), linked, len(linked) < g.size))


@sample()
def subgraph(g):
    nodes = list(range(g.size))[::-2]
    return (triples(*U.subgraph(nodes, g.index, g.tags, True)),
            induced(g, nodes, nodes))


@sample()
def bipartite_subgraph(g):
    nodes = list(range(g.size))
    out = U.bipartite_subgraph((nodes[1:], nodes[::-2]), g.index, g.tags, True)
    return triples(*out), induced(g, nodes[1:], nodes[::-2])


@sample()
def k_hop_subgraph(g):
    near = sorted(nx.ego_graph(g.networkx.reverse(), g.size - 1, 2))
    nodes, index, _, mask = U.k_hop_subgraph(g.size - 1, 2, g.index, True)
    return ((nodes.tolist(), triples(index,
                                     g.tags[mask])), (near,
                                                      induced(g, near, near)))


@sample()
def dropout_node(g):
    index, kept, mask = U.dropout_node(g.index, 0.3, g.size, True, True)
    nodes = U.mask_to_index(mask).tolist()
    return triples(index, g.tags[kept]), induced(g, nodes, nodes)


@sample('dropout_edge', 'dropout_adj')
def dropout(g):
    index, ids = U.dropout_edge(g.index, 1e-9, force_undirected=True)
    upper = [edge for edge in g.edges if edge[0] <= edge[1]]
    both = sorted(upper + [(j, i, tag) for i, j, tag in upper if i < j])
    return ([
        triples(index, g.tags[ids]),
        triples(*U.dropout_adj(g.index, g.tags, 1e-9, True))
    ], [both, both])


@sample()
def dropout_path(g):
    index, kept = U.dropout_path(g.index, 0.5, num_nodes=g.size)
    return index.tolist(), g.index[:, kept].tolist()


@sample()
def homophily(g):
    y = torch.arange(g.size) % 2
    same = [[i % 2 == j % 2 for i, j in g.pairs if j in nodes]
            for nodes in g.members]
    return (U.homophily(g.index, y, g.batch).numpy(),
            close([np.mean(flags or 0) for flags in same]))


@sample()
def assortativity(g):
    graph = g.networkx
    x = [graph.out_degree[i] for i, _ in g.pairs]
    y = [graph.in_degree[j] for _, j in g.pairs]
    is_defined = min(len(set(x)), len(set(y))) > 1
    return (U.assortativity(g.index),
            close(np.corrcoef(x, y)[0, 1] if is_defined else np.nan))


@sample()
def normalize_edge_index(g):
    counts = Counter(i for i, _ in g.pairs)
    return (triples(*U.normalize_edge_index(g.index, None, False, False)),
            [(i, j, pytest.approx(1 / counts[i])) for i, j in g.pairs])


@sample()
def get_laplacian(g):
    index, weight = U.get_laplacian(g.index, g.tags, num_nodes=g.size)
    return (g._replace(index=index, tags=weight).dense,
            close(scipy.sparse.csgraph.laplacian(g.dense,
                                                 use_out_degree=True)))


@sample()
def normalized_cut(g):
    index, tags = U.to_undirected(g.index, g.tags)
    counts = Counter(index[1].tolist())
    scale = [1 / counts[i] + 1 / counts[j] for i, j in index.t().tolist()]
    return (U.normalized_cut(index, tags.view(-1, 1)).numpy(),
            close((tags.numpy() * scale).reshape(-1, 1)))


@sample('to_dense_batch', 'unbatch', 'to_nested_tensor', 'from_nested_tensor')
def by_graph(g):
    x = torch.arange(float(g.size))
    dense, mask = U.to_dense_batch(x, g.batch)
    nested = U.to_nested_tensor(x, g.batch)
    forms = [
        map(torch.masked_select, dense, mask),
        U.unbatch(x, g.batch),
        nested.unbind(),
        U.from_nested_tensor(nested).split([*map(len, g.members)])
    ]
    return [[part.tolist() for part in form]
            for form in forms], [g.members] * 4


@sample()
def unbatch_edge_index(g):
    return ([*map(triples, U.unbatch_edge_index(g.index, g.batch))],
            [[edge[:2] for edge in induced(g, nodes, nodes)]
             for nodes in g.members])


@sample()
def to_dense_adj(g):
    return ([
        entries(adj.numpy())
        for adj in U.to_dense_adj(g.index, g.batch, g.tags)
    ], [entries(g.dense[np.ix_(nodes, nodes)]) for nodes in g.members])


@sample()
def dense_to_sparse(g):
    return triples(*U.dense_to_sparse(torch.tensor(g.dense))), entries(g.dense)


@sample('to_torch_coo_tensor', 'to_torch_csr_tensor', 'to_torch_csc_tensor',
        'to_torch_sparse_tensor', 'to_edge_index', 'spmm')
def matrices(g):
    forms = [
        U.to_torch_sparse_tensor(g.index, g.tags, g.size, layout=layout)
        for layout in (torch.sparse_coo, torch.sparse_csr, torch.sparse_csc)
    ]
    product = U.spmm(forms[1], torch.eye(g.size))
    found = [triples(*U.to_edge_index(adj)) for adj in forms]
    return found + [entries(product.numpy())], [entries(g.dense)] * 4


@sample('to_scipy_sparse_matrix', 'from_scipy_sparse_matrix')
def with_scipy(g):
    matrix = U.to_scipy_sparse_matrix(g.index, g.tags, g.size)
    return ((entries(matrix.toarray()),
             triples(*U.from_scipy_sparse_matrix(matrix))), (entries(g.dense),
                                                             g.edges))


@sample('to_networkx', 'from_networkx')
def with_networkx(g):
    data = Data(edge_index=g.index, edge_tag=g.tags, num_nodes=g.size)
    graph = U.to_networkx(data, edge_attrs=['edge_tag'], to_multi=True)
    back = U.from_networkx(graph)
    return ((sorted(graph.edges(data='edge_tag')), back.num_nodes,
             triples(back.edge_index,
                     back.get('edge_tag',
                              g.tags[:0]))), (g.edges, g.size, g.edges))


@sample('to_networkx (typed)')
def typed_networkx(g):
    data = HeteroData(a={'num_nodes': g.size}, b={'num_nodes': g.size})
    for kind in [('a', 'to', 'b'), ('a', 'likes', 'b')]:
        data[kind].update(dict(edge_index=g.index, tag=g.tags))
    edges = U.to_networkx(data, edge_attrs=['tag']).edges(data=True)
    return (sorted(
        (own['type'], i, j - g.size, own['tag']) for i, j, own in edges),
            sorted(
                (kind, *edge) for kind in data.edge_types for edge in g.edges))


@sample('to_networkit', 'from_networkit')
def with_networkit(g):
    pytest.importorskip('networkit')
    index, tags = U.from_networkit(U.to_networkit(g.index, g.tags, g.size))
    return triples(index, tags), g.edges


@sample('to_trimesh', 'from_trimesh')
def with_trimesh(g):
    pytest.importorskip('trimesh')
    pos = g.batch.float().view(-1, 1).repeat(1, 3)  # Some points coincide.
    face = torch.cat([g.index, g.index[:1].flip(1)])
    back = U.from_trimesh(U.to_trimesh(Data(pos=pos, face=face)))
    return ((back.pos.tolist(), back.face.t().tolist()), (pos.tolist(),
                                                          face.t().tolist()))


@sample('to_rdmol', 'from_rdmol', 'to_smiles', 'from_smiles')
def with_rdkit(g):
    """A carbon skeleton, with each stereocenter and double bond chosen."""
    chem = pytest.importorskip('rdkit.Chem')
    from rdkit.Chem.EnumerateStereoisomers import EnumerateStereoisomers

    mol = chem.RWMol()
    for i in range(2 * g.size):  # The later half tells the carbons apart.
        mol.AddAtom(chem.Atom(6 if i < g.size else [9, 17, 35][i % 3]))
    for i in range(g.size):
        mol.AddBond(i, g.size + i, chem.BondType.SINGLE)
    used = Counter()
    for (i, j), tag in zip(g.index.t().tolist(), g.tags.tolist(), strict=True):
        order = 1 + (tag % 3 == 2)
        if (i != j and not mol.GetBondBetweenAtoms(i, j)
                and max(used[i], used[j]) + order < 4):
            mol.AddBond(i, j, chem.BondType.values[order])
            used.update({i: order, j: order})
    chem.SanitizeMol(mol)
    isomers = itertools.islice(EnumerateStereoisomers(mol.GetMol()), 3)
    mols = [chem.MolFromSmiles(chem.MolToSmiles(x)) for x in isomers]
    texts = [*map(chem.MolToSmiles, mols)]
    return (([chem.MolToSmiles(U.to_rdmol(U.from_rdmol(x)))
              for x in mols], [U.to_smiles(U.from_smiles(x)) for x in texts]),
            (texts, [*map(chem.CanonSmiles, texts)]))


@sample()
def negative_sampling(g):
    return (triples(U.negative_sampling(g.index, g.size, g.size**2)),
            sorted(free_pairs(g, range(g.size))))


@sample()
def batched_negative_sampling(g):
    return (triples(U.batched_negative_sampling(g.index, g.batch, g.size**2)),
            sorted(pair for nodes in g.members
                   for pair in free_pairs(g, nodes)))


@sample('structured_negative_sampling',
        'structured_negative_sampling_feasible')
def structured(g):
    i, _, k = U.structured_negative_sampling(g.index, g.size + 1)
    return ((set(triples(torch.stack([i, k]))) & set(g.pairs),
             U.structured_negative_sampling_feasible(g.index, g.size)),
            (set(), not (g.dense > 0).all(axis=1).any()))


@sample()
def add_random_edge(g):
    index, added = U.add_random_edge(g.index, 1.0, num_nodes=g.size)
    free = free_pairs(g, range(g.size))
    return ((triples(index), len(set(triples(added)) & free)),
            (sorted(g.pairs + triples(added)), min(len(g.pairs), len(free))))


@sample()
def shuffle_node(g):
    x, perm = U.shuffle_node(torch.arange(g.size), g.batch)
    return ((x.tolist(), sorted(x.tolist()), g.batch[perm].tolist()),
            (perm.tolist(), [*range(g.size)], g.batch.tolist()))


UNSAMPLED = {
    'it takes tensors, and no graph': """
        cumsum group_argsort group_cat index_sort index_to_mask is_sparse
        is_torch_sparse_tensor lexsort mask_feature mask_select mask_to_index
        narrow one_hot scatter segment segment_logsumexp select softmax""",
    'it takes a model': """
        get_embeddings get_embeddings_hetero get_num_hops total_influence""",
    'it makes a graph from numbers alone': """
        barabasi_albert_graph erdos_renyi_graph grid
        stochastic_blockmodel_graph""",
    'it needs another package': """
        from_cugraph from_dgl geodesic_distance get_ppr to_cugraph to_dgl
        tree_decomposition""",
    'it needs a mesh whose faces have an area': 'get_mesh_laplacian',
    'it needs edges in the order of a sampler': 'trim_to_layer',
    'it is deprecated, and changes its input by design':
    'train_test_split_edges',
}  # yapf: disable
