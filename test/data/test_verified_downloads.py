import hashlib
import http.server
import os
import shutil
import ssl
import subprocess
import threading
import urllib.error

import pytest

from torch_geometric.data import download_url
from torch_geometric.io import fs

BODY = b'1' * 1000


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        if 'absent' in self.path:
            return self.send_error(404)
        self.send_response(200)
        self.send_header('Content-Length', str(len(BODY)))
        self.end_headers()
        self.wfile.write(BODY[:400] if 'cut' in self.path else BODY)
        if 'silent' in self.path:
            self.rfile.read(1)

    def log_message(self, *args):
        pass


@pytest.fixture
def serve(monkeypatch):
    monkeypatch.setenv('no_proxy', '*')
    server = http.server.ThreadingHTTPServer(('127.0.0.1', 0), Handler)

    def start(context=None):
        if context:
            server.socket = context.wrap_socket(server.socket, True)
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        return f"http{'s' * bool(context)}://127.0.0.1:{server.server_port}"

    yield start
    server.shutdown()
    server.server_close()


@pytest.mark.parametrize('download', [download_url, fs.cp])
@pytest.mark.parametrize('name, cause', [
    ('cut', '400 of 1000 bytes'),
    ('absent', '404'),
    ('cut_and_silent', 'timed out'),
])
def test_a_failure_leaves_no_file(serve, tmp_path, monkeypatch, download, name,
                                  cause):
    monkeypatch.setattr('torch_geometric.io._fetch.TIMEOUT', 0.2)
    url = f'{serve()}/{name}'
    with pytest.raises(urllib.error.URLError, match=cause) as info:
        download(url, str(tmp_path))
    assert url in str(info.value) and os.listdir(tmp_path) == []


def test_checksum(serve, tmp_path):
    url, right = f'{serve()}/file', hashlib.sha256(BODY).hexdigest()
    with pytest.raises(ValueError, match='sha256:'):
        download_url(url, str(tmp_path), checksum='abc')
    with pytest.raises(OSError, match=right):
        download_url(url, str(tmp_path), checksum='0' * 64)
    assert os.listdir(tmp_path) == []

    download_url(url, str(tmp_path), checksum=f'sha256:{right}')
    download_url(url, str(tmp_path), checksum=hashlib.md5(BODY).hexdigest())
    (tmp_path / 'file').write_text('changed')
    with pytest.raises(OSError, match='Remove it'):
        download_url(url, str(tmp_path), checksum=right)


def test_a_proxy_is_used(serve, tmp_path, monkeypatch):
    monkeypatch.setenv('http_proxy', serve())
    monkeypatch.setenv('no_proxy', '')
    monkeypatch.delenv('NO_PROXY', raising=False)
    download_url('http://data.invalid/file', str(tmp_path))
    assert (tmp_path / 'file').read_bytes() == BODY


@pytest.mark.skipif(not shutil.which('openssl'), reason='needs openssl')
@pytest.mark.parametrize('variable', ['SSL_CERT_FILE', 'REQUESTS_CA_BUNDLE'])
def test_a_certificate_needs_a_known_issuer(serve, tmp_path, monkeypatch,
                                            variable):
    subprocess.run(
        'openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=own -keyout key '
        '-out cert -addext subjectAltName=IP:127.0.0.1'.split(), cwd=tmp_path,
        check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / 'cert', tmp_path / 'key')
    url = f'{serve(context)}/file'
    with pytest.raises(OSError, match='certificate.*SSL_CERT_FILE'):
        download_url(url, str(tmp_path))
    monkeypatch.setenv(variable, str(tmp_path / 'cert'))
    download_url(url, str(tmp_path))
    assert (tmp_path / 'file').read_bytes() == BODY
