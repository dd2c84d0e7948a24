import torch
from torch import Tensor

from torch_geometric import corrections
from torch_geometric._torch import is_exporting

_FIRST_WINS = corrections._Change(
    "In pooling, the first of two tied scores wins")


def by_score(score: Tensor, graph: Tensor, result_mode: str) -> Tensor:
    r"""Returns the order from the highest score down. How an unstable sort
    breaks a tie depends on the other graphs in the batch.
    """
    # ONNX has no stable sort, but lets the first of a tie win.
    if result_mode == 'stock' or is_exporting():
        return score.argsort(dim=0, descending=True)
    values, order = score.sort(dim=0, descending=True, stable=True)
    if not torch.jit.is_scripting():
        if _FIRST_WINS.is_unreported(result_mode, score):
            _report_ties(score, values, order, graph)
    return order


def _report_ties(score: Tensor, values: Tensor, order: Tensor,
                 graph: Tensor) -> None:
    def by_graph(order: Tensor) -> Tensor:
        return order[graph[order].argsort(stable=True)]

    tied = (values[1:] == values[:-1]).nonzero().view(-1)
    is_in_one_graph = graph[order[tied]] == graph[order[tied + 1]]
    if bool(is_in_one_graph.any()) and not torch.equal(
            by_graph(order), by_graph(by_score(score, graph, 'stock'))):
        _FIRST_WINS.report()
