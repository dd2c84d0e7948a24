"""Four small datasets, and the loopback server that they come from."""
import collections
import http.server
import io
import os
import pickle
import zipfile

import numpy as np
import scipy.sparse
import torch

from torch_geometric import datasets
from torch_geometric.data import (
    Data,
    Dataset,
    OnDiskDataset,
    download_url,
    extract_zip,
)


def packed(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, 'w') as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return file.getvalue()


def planetoid_files():
    x, y = scipy.sparse.identity(504, format='csr')[:, :4], np.eye(504, 2)
    graph = collections.defaultdict(list, {0: [1], 1: [0]})
    parts = dict(x=x[:2], allx=x[:502], tx=x[502:], y=y[:2], ally=y[:502],
                 ty=y[502:], graph=graph)
    files = {f'ind.cora.{k}': pickle.dumps(v, 2) for k, v in parts.items()}
    return files | {'ind.cora.test.index': b'502\n503\n'}


FILES = planetoid_files() | {
    'rows.zip': packed({'rows.txt': '1\n2\n3\n' + '\n' * 3000}),
    'S.zip': packed({
        'S/S_A.txt': '1, 2\n2, 1\n',
        'S/S_graph_indicator.txt': '1\n1\n2\n',
        'S/S_graph_labels.txt': '0\n1\n',
        'S/S_node_labels.txt': '0\n1\n2\n',
    }),
}  # yapf: disable


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(name := self.path[1:])
        self.send_response(200)
        self.send_header('Content-Length', str(len(FILES[name])))
        self.end_headers()
        self.wfile.write(FILES[name])

    def log_message(self, *args):
        pass


class Rows:
    raw_file_names = ['rows.txt']

    def download(self):
        path = download_url(f'{self.url}/rows.zip', self.root)
        extract_zip(path, self.root)
        with open(os.path.join(self.root, 'rows.txt')) as source:
            with open(self.raw_paths[0], 'w', buffering=1) as file:
                file.writelines(source)
        os.unlink(path)

    def graphs(self):
        with open(self.raw_paths[0]) as file:
            return [
                Data(x=torch.ones(int(n), 99)) for n in file.read().split()
            ]


class InDatabase(Rows, OnDiskDataset):
    def process(self):
        for data in self.graphs():
            self.append(data)


class InFiles(Rows, Dataset):
    processed_file_names = ['0.pt']  # As many do, it declares only the first.

    def process(self):
        for i, data in enumerate(self.graphs()):
            with open(os.path.join(self.processed_dir, f'{i}.pt'), 'wb') as f:
                torch.save(data, f)

    def len(self):
        return len(os.listdir(self.processed_dir)) - 2

    def get(self, i):
        path = os.path.join(self.processed_dir, f'{i}.pt')
        return torch.load(path, weights_only=False)


# How to open each, and the shapes of its features.
DATASETS = {
    'Planetoid': (lambda root, **options: datasets.Planetoid(
        root, 'Cora', **options), [(504, 4)]),
    'TU': (lambda root, **options: datasets.TUDataset(root, 'S', **options),
           [(2, 3), (1, 3)]),
    'database': (InDatabase, [(1, 99), (2, 99), (3, 99)]),
    'own': (InFiles, [(1, 99), (2, 99), (3, 99)]),
}  # yapf: disable
