"""Set Transformer aggregation: unsorted edges, lone nodes, eval as train."""
import torch

from torch_geometric.nn import GraphSAGE
from torch_geometric.nn.aggr import SetTransformerAggregation

torch.manual_seed(0)
device = 'cuda' if torch.cuda.is_available() else 'cpu'
aggr = SetTransformerAggregation(50, num_encoder_blocks=2,
                                 num_decoder_blocks=2, heads=2)
model = GraphSAGE(50, 50, num_layers=2, out_channels=5, aggr=aggr).to(device)

x = torch.randn(200, 50, device=device)
edge_index = torch.randint(190, (2, 1000), device=device)  # 10 lone nodes.

with torch.no_grad():
    in_train = model.train()(x, edge_index)
    in_eval = model.eval()(x, edge_index)

gap = (in_eval - in_train).abs().max()
print(f'Gap between train and eval: {gap:.1e}')
assert gap < 1e-5
