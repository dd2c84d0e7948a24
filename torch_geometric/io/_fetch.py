r"""Downloads one file, whole and from the host that was asked."""
import contextlib
import hashlib
import http.client
import os
import ssl
import sys
import urllib.error
import urllib.parse
import urllib.request
from collections.abc import Iterator
from typing import IO, Any

from tqdm import tqdm

from torch_geometric.io._atomic import (
    WATCHERS,
    local_path,
    temporary,
    whole_file,
)

TIMEOUT = 60  # Seconds of silence.
_CHUNK = 2**20
_BUNDLES = ('REQUESTS_CA_BUNDLE', 'CURL_CA_BUNDLE')


def is_file_url(path: Any) -> bool:
    return (str(path).startswith(('http://', 'https://'))
            and not path.endswith(('/', '*')))


def fetch(url: str, path: str, log: bool = True,
          checksum: str | None = None) -> None:
    r"""Leaves no file if anything fails."""
    if checksum is not None:
        _parse(checksum)
    try:
        opener = urllib.request.build_opener(_VerifiedHandler())
        with opener.open(url, timeout=TIMEOUT) as response:
            _refuse_drive_page(url, response)
            with whole_file(path) as file:
                digest = _stream(response, file, log, checksum)
                _compare(digest, checksum)
    except urllib.error.HTTPError as error:  # Callers look at its code.
        error.msg = f"{error.msg}. Could not download '{url}'"
        raise
    except (OSError, http.client.HTTPException) as error:
        cause = getattr(error, 'reason', None)
        cause = cause if isinstance(error, urllib.error.URLError) else error
        advice = ''
        if isinstance(cause, ssl.SSLCertVerificationError):
            advice = (". If you trust its issuer, such as your company's "
                      "proxy, name that certificate in 'SSL_CERT_FILE'")
        raise urllib.error.URLError(
            f"Could not download '{url}': {cause}{advice}") from error
    if (local := local_path(path)) is not None:
        for watcher in WATCHERS:
            watcher.on_download(local)


@contextlib.contextmanager
def fetched(url: str, folder: str, log: bool) -> Iterator[str]:
    r"""Yields the path of a copy, which is removed afterwards."""
    with temporary(folder) as place:
        fetch(url, path := os.path.join(place, os.path.basename(url)), log)
        yield path


def verify(file: IO[bytes], name: str, checksum: str) -> None:
    digest = hashlib.new(_parse(checksum)[0])
    while chunk := file.read(_CHUNK):
        digest.update(chunk)
    try:
        _compare(digest, checksum)
    except OSError as error:
        raise OSError(f"'{name}' exists, but {error}. Remove it to download "
                      f"it again") from None


class _VerifiedHandler(urllib.request.HTTPSHandler):
    def __init__(self) -> None:  # Reading the store is left until it is used.
        urllib.request.AbstractHTTPHandler.__init__(self)

    def https_open(self, request: urllib.request.Request) -> Any:
        import certifi  # Some builds of Python do not find the system's store.

        context = ssl.create_default_context()
        if 'SSL_CERT_FILE' not in os.environ:
            context.load_verify_locations(certifi.where())
        for bundle in filter(None, map(os.environ.get, _BUNDLES)):
            kind = 'capath' if os.path.isdir(bundle) else 'cafile'
            context.load_verify_locations(**{kind: bundle})
        return self.do_open(http.client.HTTPSConnection, request,
                            context=context)


def _refuse_drive_page(url: str, response: Any) -> None:
    host = urllib.parse.urlsplit(url).hostname or ''
    if (host.startswith('drive.') and host.endswith('.google.com')
            and response.headers.get_content_type() == 'text/html'):
        raise OSError("Google Drive sent a web page in place of the file, as "
                      "it does when a quota is used up. Try again later")


def _stream(response: Any, file: IO[bytes], log: bool,
            checksum: str | None) -> Any:
    digest = hashlib.new(_parse(checksum)[0]) if checksum else None
    announced = response.headers.get('Content-Length', '')
    length = int(announced) if announced.isdecimal() else None
    received = 0
    with tqdm(total=length, unit='B', unit_scale=True, leave=False,
              disable=None if log else True, file=sys.stderr) as progress:
        while chunk := response.read(_CHUNK):
            received += file.write(chunk)
            progress.update(len(chunk))
            if digest is not None:
                digest.update(chunk)
    if length is not None and received < length:
        raise OSError(f"it ended after {received} of {length} bytes")
    return digest


def _parse(checksum: str) -> tuple[str, str]:
    name, _, digits = checksum.lower().rpartition(':')
    name = name or {32: 'md5', 40: 'sha1'}.get(len(digits), 'sha256')
    if (name not in hashlib.algorithms_guaranteed
            or len(digits) != 2 * hashlib.new(name).digest_size or not digits):
        raise ValueError(f"Expected a checksum such as 'sha256:' and 64 "
                         f"hexadecimal digits (got {checksum!r})")
    return name, digits


def _compare(digest: Any, checksum: str | None) -> None:
    if checksum is not None and digest.hexdigest() != _parse(checksum)[1]:
        raise OSError(f"its checksum is {digest.name}:{digest.hexdigest()}, "
                      f"and not {checksum}")
