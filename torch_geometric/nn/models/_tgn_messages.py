r"""Keeps the messages of :class:`TGNMemory` with the rest of its state."""
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from torch_geometric import corrections
from torch_geometric._torch import Loading, with_detached_buffers

STORES = ('msg_s_store', 'msg_d_store')
FIELDS = ('src', 'dst', 't', 'raw_msg')
FORMAT, IS_WAITING = 'messages.format', 'messages.is_waiting'
VERSION = 1

_COUNTED_ONCE = corrections._Change("'TGNMemory' aggregates each message once")


class StoredMessages(corrections._ModalModule):
    r"""In training, messages wait for the next step. In evaluation, they are
    applied at once and stay in the store. Only a memory that holds messages
    adds keys to its :meth:`state_dict`.
    """
    _is_waiting = True
    memory: Tensor
    _reset_message_store: Callable[..., None]
    _has_messages: Callable[..., bool]
    _update_memory: Callable[..., None]

    def _match_mode(self) -> None:
        r"""Applies once the messages that were stored in the other mode."""
        if self._is_waiting == self.training:
            return
        if self._has_messages():
            if self._is_waiting:
                self._update_memory(
                    torch.arange(len(self.memory), device=self.memory.device))
            self._reset_message_store()
        self._is_waiting = self.training

    def _drop_applied(self, src: Tensor, dst: Tensor) -> None:
        r"""New messages replace only those of the same role, so one that a
        node had as a source would outlast its turn as a destination.
        """
        if self._result_mode == 'stock':
            return
        sources, targets = {*src.tolist()}, {*dst.tolist()}
        has_dropped = False
        for name, nodes in zip(STORES, (targets - sources, sources - targets),
                               strict=True):
            store = getattr(self, name)
            for node in nodes:
                if store[node][0].numel() > 0:
                    store[node] = tuple(
                        x.new_empty(0, *x.shape[1:]) for x in store[node])
                    has_dropped = True
        # The last message is a new one in any case.
        if (has_dropped and _COUNTED_ONCE.is_unreported(self._result_mode)
                and type(self.aggr_module).__name__ != 'LastAggregator'):
            _COUNTED_ONCE.report()

    def _after_save(self, state: dict[str, Any], prefix: str) -> None:
        if not self._has_messages():
            return
        state[prefix + FORMAT] = torch.tensor(VERSION)
        state[prefix + IS_WAITING] = torch.tensor(self._is_waiting)
        for name in STORES:
            rows = [x for x in getattr(self, name).values() if len(x[0]) > 0]
            for i, field in enumerate(FIELDS):
                column = torch.cat([row[i] for row in rows])
                state[f'{prefix}{name}.{field}'] = column.detach()

    def _before_load(self, loading: Loading) -> None:
        super()._before_load(loading)
        keys = [f'{name}.{field}' for name in STORES for field in FIELDS]
        given = {
            key: loading.state.pop(loading.prefix + key, None)
            for key in (FORMAT, IS_WAITING, *keys)
        }
        memory = loading.state.get(loading.prefix + 'memory')
        if memory is None or memory.shape != self.memory.shape:
            return  # Messages belong to the memory that they came with.

        missing = [key for key, value in given.items() if value is None]
        if len(missing) < len(given) and (missing or given[FORMAT] != VERSION):
            raise ValueError(
                f"The messages of '{type(self).__name__}' in this checkpoint "
                f"are incomplete or of a newer format. Load all of its keys, "
                f"with the release that wrote it")

        self._reset_message_store()
        if missing:
            return
        self._is_waiting = bool(given[IS_WAITING])
        device = memory.device if self.memory.is_meta else self.memory.device
        for name in STORES:
            *ids, raw = (given[f'{name}.{field}'] for field in FIELDS)
            columns = [x.to(device, torch.long, copy=True) for x in ids]
            columns.append(raw.to(device, self.memory.dtype, copy=True))
            nodes, counts = columns[0].unique_consecutive(return_counts=True)
            rows = zip(*(x.split(counts.tolist()) for x in columns),
                       strict=True)
            getattr(self, name).update(zip(nodes.tolist(), rows, strict=True))

    def _after_move(self, move: Callable[[Tensor], Tensor]) -> None:
        for name in STORES:
            setattr(self, name, _map_store(move, getattr(self, name)))

    def __getstate__(self) -> dict[str, Any]:
        # `deepcopy` refuses a tensor that autograd has computed.
        state = with_detached_buffers(super().__getstate__())
        for name in STORES:
            state[name] = _map_store(Tensor.detach, state[name])
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__({'_is_waiting': state['training'], **state})


def _map_store(function: Callable[[Tensor], Tensor],
               store: dict[int, Any]) -> dict[int, Any]:
    done: dict[int, Tensor] = {}  # Nodes without messages share their tensors.

    def once(x: Tensor) -> Tensor:
        if id(x) not in done:
            done[id(x)] = function(x)
        return done[id(x)]

    return {node: tuple(map(once, row)) for node, row in store.items()}
