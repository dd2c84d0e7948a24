"""Runs probes on one `torch_geometric`, and prints a line of JSON for each."""
import importlib
import json
import os
import sys
import warnings
from pathlib import Path
from typing import Any

from pyg_stable._activate import FORK_DIR
from pyg_stable.demo.rows import ROWS


def main(side: str, *probes: str) -> None:
    # Whatever else prints, also from native code, goes to the log.
    channel = os.fdopen(os.dup(1), 'w', buffering=1)
    os.dup2(2, 1)
    warnings.simplefilter('ignore')

    def send(**message: Any) -> None:
        print(json.dumps(message), file=channel)

    import torch
    has_torchscript = hasattr(torch.jit, 'script')
    try:
        import torch_geometric
    except (ModuleNotFoundError, AttributeError) as error:
        is_absent = error.name == 'torch_geometric'
        if side == 'stock' and not has_torchscript and (is_absent or error.name
                                                        == 'script'):
            reason = (f'its import needs TorchScript, which PyTorch '
                      f'{torch.__version__} lacks')
            return send(unavailable=reason, is_final=True)
        if not is_absent:
            raise
        return send(unavailable='it is not installed')

    location = Path(torch_geometric.__file__ or '').resolve()
    if location.is_relative_to(Path(FORK_DIR).resolve()) != (side == 'fork'):
        return send(unavailable=f'{location.parent} is imported in its place')

    from pyg_stable.demo.probes.common import DEVICE
    send(
        setup={
            'version': torch_geometric.__version__,
            'torch': torch.__version__,
            'device': DEVICE.type,
        })

    scripted = {row.probe for row in ROWS if row.needs_torchscript}
    for probe in probes:
        if probe in scripted and not has_torchscript:
            send(does_not_apply='this PyTorch has no TorchScript')
            continue
        module, function = f'pyg_stable.demo.probes.{probe}'.rsplit('.', 1)
        torch.manual_seed(0)
        torch.use_deterministic_algorithms(False)
        try:
            values = getattr(importlib.import_module(module), function)()
        except Exception as error:
            send(error=type(error).__name__, detail=str(error).strip())
            if DEVICE.type != 'cpu':
                return  # The device may be unusable now.
        else:
            send(values=values if isinstance(values, tuple) else [values])


if __name__ == '__main__':
    main(*sys.argv[1:])
