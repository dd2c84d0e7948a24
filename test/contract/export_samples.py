"""What does not export, and why."""
from contract_samples import SAMPLES

NO_EXPORT = {
    'it loops on the host over the values of its input':
    'EdgePooling ClusterPooling bro gini TGNMemory',
    'it takes one step for each element of the largest set':
    'LSTMAggregation GRUAggregation LCMAggregation',
    'it takes gradient steps in its forward pass':
    'EquilibriumAggregation',
    'it multiplies sparse matrices':
    'PANConv PANPooling ASAPooling GraphUNet LPFormer',
    'it counts the labelled nodes on the host':
    'CorrectAndSmooth',
    'its weights belong to the nodes of one graph, which fixes the sizes':
    'LINKX LightGCN Node2Vec MetaPath2Vec RENet TransE ComplEx DistMult '
    'RotatE',
}
NO_ONNX = {
    'ONNX has no operator for its neighbour search or its splines':
    'GravNetConv DynamicEdgeConv SplineConv DimeNetPlusPlus '
    'knn_interpolate SchNet XConv GNNFF ViSNet DimeNet',
    'ONNX has no stable sort':
    'MedianAggregation QuantileAggregation max_pool avg_pool',
}

# ONNX takes seconds for each. These use the operators that the others do.
IN_ONNX = ('GCNConv', 'GATv2Conv (edge features)', 'GraphConv (max)',
           'RGCNConv', 'HGTConv', 'global_mean_pool', 'GraphNorm',
           'SAGPooling', 'SortAggregation', 'dense_diff_pool (losses)')


def export_exemptions(name):
    exempt = {
        key: reason
        for key, table in (('export', NO_EXPORT), ('export/ONNX', NO_ONNX))
        for reason, names in table.items()
        if name.split(' ')[0] in names.split()
    }
    return exempt | SAMPLES[name].exempt
