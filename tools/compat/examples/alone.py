"""Runs the examples that stock cannot run without an extension."""
import re
import shutil
import tempfile
from pathlib import Path

from tools import ForkError
from tools.compat.examples import launch
from tools.compat.sides import start

HEADER = '| example | data | its last result | remark |\n' + '|---' * 4 + '|'
_SETS = (r'\b(Planetoid|Reddit|Flickr|PPI|MNISTSuperpixels|FAUST|ModelNet|'
         r'ShapeNet|OGB_MAG|MovieLens|Taobao)\(')
_EXTENSION = (r'NeighborLoader|HGTLoader|GraphSAINT|ShaDow|ClusterData|'
              r'Node2Vec|\b(knn|fps|graclus)\b|SplineConv|DynamicEdgeConv|'
              r'LightningNodeData|WITH_PYG_LIB')
# Two folders need GPUs, and the last example calls its own model wrongly.
_LEFT_OUT = ('multi_gpu/', 'quiver/', 'contrib/pgm_explainer_graph')
_EDITS = {
    # No release takes both this and what the Lightning examples pass.
    "with today's arguments for `torchmetrics`":
    ('absent_score=', "task='multiclass', zero_division="),
    'with the CPU for its GPU': (r"'cuda:0'|pos\.get_device\(\)", "'cpu'"),
    # Where both are installed, PyG's data modules fit only this one.
    'on `lightning`': ('pytorch_lightning', 'lightning.pytorch'),
}


def needs_extension(name: str, source: str) -> bool:
    return bool(
        re.search(_EXTENSION, source) and re.search(_SETS, source)
        and not name.startswith(_LEFT_OUT))


def generate(folder: Path, logs: Path) -> None:
    script, log = Path(__file__).with_name('stand_ins.py'), logs / 'data.log'
    with tempfile.TemporaryDirectory() as name:
        if start('fork', [str(script), str(folder)], Path(name), log).wait():
            raise ForkError(f"The stand-ins were not generated. See {log}.")


def prepare(script: Path, stand_ins: Path, places: set[Path]) -> str:
    """Lays out the data, and returns a remark if the script was changed."""
    for place in places:
        shutil.copytree(stand_ins, place / 'data', dirs_exist_ok=True)
    # One example may import another.
    remarks = {path: _edit(path) for path in script.parent.glob('*.py')}
    return remarks[script]


def _edit(script: Path) -> str:
    source, remarks = script.read_text(), []
    for remark, (old, new) in _EDITS.items():
        source, edits = re.subn(old, new, source)
        if edits:
            remarks.append(remark)
    script.write_text(source)
    return '; '.join(remarks)


def row(name: str, source: str, log: Path, remark: str) -> str:
    sets = re.findall(_SETS, source)
    data = f'like {sets[0]}' if sets and sets[0] != 'Planetoid' else 'real'
    lines = log.read_text(errors='replace').splitlines()
    results = [
        line for line in lines
        if launch.ends_epoch(line) or launch.find_score(line) is not None
    ]
    last = re.sub(r', Time: .*', '', results[-1]) if results else 'it ends'
    return f'| `{name}` | {data} | {last} | {remark} |'
