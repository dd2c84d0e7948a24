from torch_geometric.nn import RGATConv


def test_every_parameter_of_rgat_is_initialised():
    conv = RGATConv(2, 4, 1, mod='scaled')
    conv.l2.data.fill_(float('nan'))
    conv.reset_parameters()
    assert (conv.l2 == 0.25).all()
