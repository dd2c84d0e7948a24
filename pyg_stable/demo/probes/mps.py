import torch

from pyg_stable.demo import graphs
from pyg_stable.demo.probes.common import (
    DEVICE,
    fit_nodes,
    make_scaler,
    recorder,
)
from torch_geometric.contrib.nn import PRBCDAttack
from torch_geometric.nn import GCN


def scaler() -> tuple[int, float]:
    data = graphs.citations().to(DEVICE)
    model = GCN(data.num_features, 16, num_layers=2,
                out_channels=int(data.y.max()) + 1).to(DEVICE)
    with recorder.OperationRecorder() as record:
        accuracy = fit_nodes(model, data, epochs=30, scaler=make_scaler())
    return sum(op.makes_float64 for op in record.operations), accuracy


def attack() -> int:
    data = graphs.molecules()[0].to(DEVICE)
    model = GCN(data.num_features, 2, num_layers=1).to(DEVICE)
    labels = torch.arange(data.num_nodes, device=DEVICE) % 2
    with recorder.OperationRecorder() as record:
        PRBCDAttack(model, block_size=20, epochs=2,
                    log=False).attack(data.x, data.edge_index, labels, 2)
    return sum(op.makes_float64 for op in record.operations)
