"""Stops the preparation of a dataset at each point, and opens it again."""
import errno
import http.server
import itertools
import multiprocessing
import os
import random
import resource
import shutil
import signal
import sys
import threading

import pytest
from served_datasets import DATASETS, Handler, Rows

from torch_geometric import datasets

OPERATIONS = ('open', 'os.mkdir', 'os.rename', 'os.remove', 'os.rmdir',
              'os.truncate', 'shutil.copyfile', 'sqlite3.connect')
TAKE_SPACE = ('open', 'os.mkdir', 'shutil.copyfile', 'sqlite3.connect')
NOT_REACHED, STOPPED = 0, 3
FORK = multiprocessing.get_context('fork')

pytestmark = pytest.mark.filterwarnings('ignore:.*fork')


@pytest.fixture(autouse=True)
def server(monkeypatch, tmp_path):
    server = http.server.ThreadingHTTPServer(('127.0.0.1', 0), Handler)
    server.requests, server.handle_error = [], lambda *args: None
    threading.Thread(target=server.serve_forever, args=[0.01]).start()
    monkeypatch.setenv('no_proxy', '*')
    monkeypatch.setenv('PYG_HOME', str(tmp_path / 'home'))
    for cls in (datasets.Planetoid, datasets.TUDataset, Rows):
        monkeypatch.setattr(cls, 'url',
                            f'http://127.0.0.1:{server.server_port}', False)
    yield server
    server.shutdown()
    server.server_close()


def is_whole(name, root, **options):
    make, shapes = DATASETS[name]
    return [data.x.shape for data in make(str(root), **options)] == shapes


def at_operation(point, folder, is_disk_full):
    count = itertools.count()

    def hook(event, args):
        if event not in OPERATIONS or str(folder) not in str(args[0]):
            return
        if event == 'open' and not args[2] & (os.O_WRONLY | os.O_RDWR):
            return
        if is_disk_full and event not in TAKE_SPACE:
            return
        if next(count) >= point:
            if not is_disk_full:
                os._exit(STOPPED)
            raise OSError(errno.ENOSPC, 'No space left on device')

    sys.addaudithook(hook)


def at_byte(size, is_disk_full):
    """Stops in the middle of a write, also of one by SQLite."""
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    signal.signal(signal.SIGXFSZ,
                  signal.SIG_IGN if is_disk_full else signal.SIG_DFL)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))


def interrupt(name, root, options, arrange, *arguments):
    def work():
        sys.stderr = open(os.devnull, 'w')
        arrange(*arguments)
        try:
            DATASETS[name][0](str(root), **options)
        except Exception:
            os._exit(STOPPED)
        os._exit(NOT_REACHED)

    (child := FORK.Process(target=work)).start()
    child.join()
    return child.exitcode != NOT_REACHED


@pytest.mark.parametrize('is_disk_full', [False, True], ids=['kill', 'full'])
@pytest.mark.parametrize(
    'name, is_reload',
    [*((name, False) for name in DATASETS), ('TU', True), ('own', True)])
def test_the_next_run_gives_the_whole_dataset(tmp_path, record_property, name,
                                              is_reload, is_disk_full):
    root = tmp_path / 'root'
    options = dict(force_reload=True) if is_reload else {}

    def is_stopped(*how):
        shutil.rmtree(root, ignore_errors=True)
        assert not is_reload or is_whole(name, root)
        stopped = interrupt(name, root, options, *how, is_disk_full)
        assert is_whole(name, root), how
        assert not [*tmp_path.rglob('.pyg-part-*')], how
        return stopped

    points = next(point for point in itertools.count()
                  if not is_stopped(at_operation, point, tmp_path))
    draw = random.Random(0)
    sizes = [draw.randrange(2**bits, 2**(bits + 1)) for bits in range(4, 15)]
    writes = sum(is_stopped(at_byte, size) for size in sizes)
    record_property('points', points + writes)
    assert points > 10 and writes > 3


@pytest.mark.parametrize('name, is_reload',
                         [*((name, False) for name in DATASETS), ('TU', True)])
def test_four_processes_prepare_it_once(tmp_path, server, name, is_reload):
    barrier, runs = FORK.Barrier(4), FORK.Value('i')
    options = dict(force_reload=True) if is_reload else {}
    cls = type(DATASETS[name][0](str(tmp_path / 'first')))
    wanted, server.requests = server.requests, []

    def work():
        def process(self, process=cls._process_now):
            with runs.get_lock():
                runs.value += 1
            process(self)

        cls._process_now = process
        barrier.wait()
        assert is_whole(name, tmp_path / 'root', **options)

    children = [FORK.Process(target=work) for _ in range(4)]
    for child in children:
        child.start()
    for child in children:
        child.join()
    assert [child.exitcode for child in children] == [0] * 4
    assert server.requests == wanted
    assert runs.value == 1 or is_reload  # A late one reloads again.
