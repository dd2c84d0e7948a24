"""A sample of each method of the data classes that returns or edits a graph.

Those of `TemporalData` and of `Batch` have tests of their own.
"""
from transform_samples import NO_BATCH, edit, sample, typed

A, TO_B = 'a', ('a', 'to', 'b')
AS_MET = 'the nodes come in the order in which the edges name them'


def some(tags):
    return tags % 4 > 0


def backwards(tags):
    return some(tags).nonzero().view(-1).flip(0) - len(tags)


def timed(level):
    def prepare(graph):
        for store in graph.stores:
            if f'{level}_id' in store:
                store.time = store[f'{level}_id'] * 5 % 13
        return graph

    return prepare


def typed_nodes(graph):
    node_type = graph.node_id % 2 * 2
    ends = node_type[graph.edge_index]
    return graph.to_heterogeneous(node_type, 3 * ends[0] + ends[1])


SAMPLES = {
    'Data.subgraph': sample(lambda g: g.subgraph(some(g.node_id))),
    'Data.subgraph (index)':
    sample(lambda g: g.subgraph(backwards(g.node_id))),
    'Data.edge_subgraph': sample(lambda g: g.edge_subgraph(some(g.edge_id))),
    'Data.edge_subgraph (index)':
    sample(lambda g: g.edge_subgraph(backwards(g.edge_id))),
    'Data.sort': sample(lambda g: g.sort(sort_by_row=False)),
    'Data.coalesce': sample(lambda g: g.coalesce()),
    'Data.clone': sample(lambda g: g.clone()),
    'Data.sort_by_time': sample(lambda g: g.sort_by_time(), timed('node')),
    'Data.sort_by_time (edges)':
    sample(lambda g: g.sort_by_time(), timed('edge'),
           as_many_edges_as_nodes='`time` then counts as that of the nodes'),
    'Data.snapshot':
    sample(lambda g: g.snapshot(2, 8, 'edge_time')),
    'Data.up_to': sample(lambda g: g.up_to(8), timed('node')),
    'Data.connected_components':
    sample(lambda g: g.connected_components(), batch=NO_BATCH,
           edge_order=AS_MET),
    'Data.to_heterogeneous':
    sample(typed_nodes, edit(node_signal=None, edge_signal=None, face=None,
                             face_id=None), batch=NO_BATCH),
    'HeteroData.subgraph':
    typed(lambda g: g.subgraph({A: backwards(g[A].node_id)})),
    'HeteroData.subgraph (both)':
    typed(lambda g: g.subgraph(
        {key: some(tags) for key, tags in g.node_id_dict.items()})),
    'HeteroData.edge_subgraph':
    typed(lambda g: g.edge_subgraph({TO_B: backwards(g[TO_B].edge_id)})),
    'HeteroData.node_type_subgraph':
    typed(lambda g: g.node_type_subgraph([A])),
    'HeteroData.edge_type_subgraph':
    typed(lambda g: g.edge_type_subgraph([TO_B])),
    'HeteroData.rename': typed(lambda g: g.clone().rename(A, 'c')),
    'HeteroData.sort': typed(lambda g: g.sort()),
    'HeteroData.coalesce': typed(lambda g: g.coalesce()),
    'HeteroData.clone': typed(lambda g: g.clone()),
    'HeteroData.sort_by_time':
    typed(lambda g: g.sort_by_time(), timed('node')),
    'HeteroData.snapshot': typed(lambda g: g.snapshot(2, 8, 'edge_time')),
    'HeteroData.up_to': typed(lambda g: g.up_to(8), timed('node')),
    'HeteroData.connected_components':
    typed(lambda g: g.connected_components(), batch=NO_BATCH,
           edge_order=AS_MET),
    'HeteroData.to_homogeneous':
    typed(lambda g: g.to_homogeneous(add_edge_type=False),
          batch=NO_BATCH),
}  # yapf: disable

# The reason for each other public method, of any of the classes.
UNSAMPLED = {
    'it returns no graph, and edits none': '''
        collect contains_isolated_nodes contains_self_loops coo csc csr debug
        edge_attrs edge_items get_all_edge_attrs get_all_tensor_attrs
        get_edge_index get_edge_store get_node_store get_tensor
        get_tensor_size has_isolated_nodes has_self_loops is_coalesced
        is_directed is_edge_attr is_node_attr is_sorted is_sorted_by_time
        is_undirected keys metadata multi_get_tensor node_attrs node_items size
        to_dict to_namedtuple validate view''',
    'it handles each tensor alone, and moves no row': '''
        apply apply_ contiguous cpu cuda detach detach_ pin_memory
        record_stream requires_grad_ share_memory_ to''',
    'it sets or removes the attributes that you name': '''
        from_dict generate_ids put_edge_index put_tensor remove_edge_index
        remove_tensor set_value_dict stores_as update update_tensor''',
    'it joins the rows of two objects, and by design shifts no node': 'concat',
    'the check "batch" runs it for each sample':
    'from_data_list get_example to_data_list',
    'it is compared with the same on a list': 'index_select',
    'it is compared with sorting the events by hand': 'train_val_test_split',
}  # yapf: disable
