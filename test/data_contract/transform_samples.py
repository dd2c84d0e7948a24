"""A sample of each public transform, or the reason why it has none."""
import torch

import torch_geometric.transforms as T
from pyg_stable.checks.transform.checks import Subject

NEEDS_FACES = 'it needs a face'
NEEDS_EDGES = 'it needs edges to split'
ONE_GRAPH = 'its result is one graph of a fixed size, also for a batch'
NO_BATCH = 'its result is no batch'
NARROW = 'a graph gets no more channels than it has nodes'
PATH = [('a', 'to', 'a'), ('a', 'to', 'b')]


def edit(**changes):
    """Sets attributes from functions of the graph. `None` removes one."""
    def prepare(graph):
        for store in graph.edge_stores:
            for key, change in changes.items():
                store[key] = change and change(store)
        return graph

    return prepare


def sample(transform, prepare=None, **exempt):
    names = {key.replace('_', ' '): reason for key, reason in exempt.items()}
    return Subject(transform, prepare, False, names)


def typed(transform, prepare=None, **exempt):
    return Subject(transform, prepare, True, sample(None, **exempt).exempt)


def on_each(make):
    """For a transform whose arguments depend on the graph."""
    return lambda graph: make(graph)(graph)


def without_notes(transform):
    def run(graph):
        out = transform(graph)
        del out.metapath_dict  # It describes the whole batch.
        return out

    return run


def symmetric(graph):
    return T.ToUndirected()(edit(edge_attr=None)(graph))


FLAT = edit(pos=lambda g: g.pos[:, :2])
SCALAR = edit(edge_attr=lambda g: g.edge_attr[:, 0] + 1)
UNLABELLED = edit(edge_label=None, edge_label_index=None)
CLASSES = edit(label=lambda g: g.node_id % 2,
               train_mask=lambda g: g.node_id % 3 > 0)
CLOUD = edit(edge_index=None, edge_weight=None, edge_attr=None, edge_id=None,
             edge_names=None, edge_signal=None, edge_type=None, edge_time=None,
             edge_label=None, edge_label_index=None, node_signal=None,
             node_id=None)
# The result is of a class of its own, and pairs go on to name the roots.
ROOTS = edit(node_signal=None, edge_signal=None, face=None, face_id=None,
             edge_label=None, edge_label_index=None)
# As documented, the slow nodes get features and nothing else.
HALF = edit(edge_attr=None, edge_weight=None, pos=None, node_id=None,
            node_names=None, node_signal=None)
TOO_SMALL = dict(no_edges=NEEDS_EDGES, one_node=NEEDS_EDGES)

# A name in brackets marks a further sample of the same transform.
SAMPLES = {
    'Compose':
    sample(T.Compose([T.AddSelfLoops(), T.ToUndirected(), T.Distance()])),
    'ToDevice': sample(T.ToDevice('cpu')),
    'ToSparseTensor': sample(T.ToSparseTensor(remove_edge_index=False)),
    'ToSparseTensor (alone)': sample(T.ToSparseTensor()),
    'ToSparseTensor (typed)': typed(T.ToSparseTensor()),
    'Constant': sample(T.Constant()),
    'NormalizeFeatures': sample(T.NormalizeFeatures()),
    'SVDFeatureReduction': sample(T.SVDFeatureReduction(2), batch=NARROW),
    'RemoveTrainingClasses':
    sample(T.RemoveTrainingClasses([1]),
           edit(y=lambda g: g.node_id % 2,
                train_mask=lambda g: g.node_id % 3 > 0)),
    'RandomNodeSplit': sample(T.RandomNodeSplit(num_val=1, num_test=1)),
    'RandomLinkSplit':
    sample(T.RandomLinkSplit(neg_sampling_ratio=0), UNLABELLED, **TOO_SMALL),
    'RandomLinkSplit (undirected)':
    sample(T.RandomLinkSplit(is_undirected=True, neg_sampling_ratio=0),
           lambda g: symmetric(UNLABELLED(g)), **TOO_SMALL),
    'RandomLinkSplit (typed)':
    typed(T.RandomLinkSplit(edge_types=PATH[1], neg_sampling_ratio=0,
                            rev_edge_types=('b', 'rev_to', 'a')),
          lambda g: T.ToUndirected()(UNLABELLED(g)), **TOO_SMALL),
    'NodePropertySplit':
    sample(T.NodePropertySplit('density', [0.25, 0.25, 0.25, 0.125, 0.125])),
    'IndexToMask':
    sample(T.IndexToMask('train_index'),
           edit(train_index=lambda g: torch.arange(0, g.num_nodes, 2))),
    'MaskToIndex': sample(T.MaskToIndex(), CLASSES),
    'Pad': sample(T.Pad(40, 40), batch=ONE_GRAPH),
    'Pad (typed)': typed(T.Pad(40, 40), batch=ONE_GRAPH),
    'ToUndirected': sample(T.ToUndirected()),
    'ToUndirected (typed)': typed(T.ToUndirected()),
    'OneHotDegree': sample(T.OneHotDegree(40)),
    'TargetIndegree': sample(T.TargetIndegree()),
    'LocalDegreeProfile': sample(T.LocalDegreeProfile()),
    'AddSelfLoops': sample(T.AddSelfLoops()),
    'AddSelfLoops (typed)': typed(T.AddSelfLoops('edge_attr', 0.5)),
    'AddRemainingSelfLoops': sample(T.AddRemainingSelfLoops()),
    'AddRemainingSelfLoops (typed)': typed(T.AddRemainingSelfLoops()),
    'RemoveSelfLoops': sample(T.RemoveSelfLoops()),
    'RemoveSelfLoops (typed)': typed(T.RemoveSelfLoops()),
    'RemoveIsolatedNodes': sample(T.RemoveIsolatedNodes()),
    'RemoveIsolatedNodes (typed)': typed(T.RemoveIsolatedNodes()),
    'RemoveDuplicatedEdges': sample(T.RemoveDuplicatedEdges()),
    'RemoveDuplicatedEdges (typed)': typed(T.RemoveDuplicatedEdges()),
    'KNNGraph': sample(T.KNNGraph(2)),
    'RadiusGraph': sample(T.RadiusGraph(0.6)),
    'ToDense': sample(T.ToDense(40), batch=ONE_GRAPH),
    'TwoHop': sample(T.TwoHop()),
    'LineGraph': sample(T.LineGraph(force_directed=True)),
    'LineGraph (undirected)': sample(T.LineGraph(), symmetric),
    'LaplacianLambdaMax': sample(T.LaplacianLambdaMax('sym'), symmetric),
    'GDC': sample(T.GDC(), SCALAR),
    'SIGN': sample(T.SIGN(2)),
    'GCNNorm': sample(T.GCNNorm()),
    'AddMetaPaths':
    typed(without_notes(T.AddMetaPaths([PATH], weighted=True))),
    'AddRandomMetaPaths': typed(T.AddRandomMetaPaths([PATH])),
    'RootedEgoNets':
    sample(lambda g: T.RootedEgoNets(1)(g).map_data(), ROOTS, batch=NO_BATCH),
    'RootedRWSubgraph':
    sample(lambda g: T.RootedRWSubgraph(2)(g).map_data(), ROOTS,
           batch=NO_BATCH),
    'LargestConnectedComponents': sample(T.LargestConnectedComponents()),
    'VirtualNode': sample(T.VirtualNode()),
    'AddLaplacianEigenvectorPE': sample(T.AddLaplacianEigenvectorPE(2)),
    'AddRandomWalkPE': sample(T.AddRandomWalkPE(3)),
    'FeaturePropagation':
    sample(on_each(lambda g: T.FeaturePropagation(g.x > 0.8, 3))),
    'HalfHop': sample(T.HalfHop(), HALF),
    'Distance': sample(T.Distance()),
    'Cartesian': sample(T.Cartesian()),
    'LocalCartesian': sample(T.LocalCartesian()),
    'Polar': sample(T.Polar(), FLAT),
    'Spherical': sample(T.Spherical()),
    'PointPairFeatures':
    sample(T.PointPairFeatures(), edit(norm=lambda g: g.x[:, :3])),
    'Center': sample(T.Center()),
    'Center (typed)': typed(T.Center()),
    'NormalizeRotation': sample(T.NormalizeRotation()),
    'NormalizeScale': sample(T.NormalizeScale()),
    'RandomJitter': sample(T.RandomJitter(0.1)),
    'RandomFlip': sample(T.RandomFlip(0, p=1)),
    'LinearTransformation': sample(T.LinearTransformation(torch.ones(3, 3))),
    'RandomScale': sample(T.RandomScale((2, 3))),
    'RandomRotate': sample(T.RandomRotate(90)),
    'RandomShear': sample(T.RandomShear(0.5)),
    'FaceToEdge': sample(T.FaceToEdge(remove_faces=False)),
    'SamplePoints':
    sample(T.SamplePoints(12), edit(face_id=None), one_node=NEEDS_FACES),
    'FixedPoints': sample(T.FixedPoints(4)),
    'FixedPoints (distinct)': sample(T.FixedPoints(4, replace=False)),
    'GenerateMeshNormals': sample(T.GenerateMeshNormals()),
    'Delaunay':
    sample(T.Delaunay(), lambda g: edit(face_id=None, face=None)(FLAT(g)),
           one_node='under three points it sets edges, and no faces'),
    'GridSampling': sample(T.GridSampling(0.5, start=0.0), CLOUD),
}  # yapf: disable

UNSAMPLED = {
    'BaseTransform': 'it is a base class',
    'ComposeFilters': 'it returns no graph',
    'AddGPSE': 'it needs a pretrained model',
    'ToSLIC': 'it takes an image',
}
