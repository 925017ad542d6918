import hashlib
import threading
import zipfile
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest

from octlib.data.fetch import checksums, download, fetch
from octlib.data.images import read_image
from octlib.data.load import load
from octlib.data.manifest import read_manifest
from octlib.data.sets.finding import INDEXES
from octlib.errors import OctlibError


@pytest.fixture
def serve(monkeypatch):
    """Serves a folder on loopback. Returns its address and the list of paths that were asked for."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    servers, asked = [], []

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.path)

        def log_message(self, *_):
            pass

    def start(folder):
        servers.append(ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)))
        threading.Thread(target=servers[-1].serve_forever, args=(0.02,), daemon=True).start()
        return f"http://127.0.0.1:{servers[-1].server_port}", asked

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.mark.parametrize(("damage", "cause"), [("missing", "404"), ("altered", "checksum")])
def test_a_failed_download_resumes_with_what_is_missing(tmp_path, serve, damage, cause):
    contents = {"a/1.bin": b"one", "a/2.bin": b"two", "3.bin": b"three"}
    files = {path: hashlib.sha256(content).hexdigest() for path, content in contents.items()}
    source, folder = tmp_path / "source", tmp_path / "set"
    (source / "a").mkdir(parents=True)
    for path in ("a/1.bin", "a/2.bin"):
        (source / path).write_bytes(contents[path])
    if damage == "altered":
        (source / "3.bin").write_bytes(b"thre")
    url, asked = serve(source)
    with pytest.raises(OctlibError, match=rf"3.bin.*{cause}"):
        download(url, files, folder)
    assert not folder.exists()
    (source / "3.bin").write_bytes(b"three")
    asked.clear()
    download(url, files, folder)
    assert asked == ["/3.bin"]
    assert {path: (folder / path).read_bytes() for path in files} == contents


def test_all_of_chase(real, serve, tmp_path, monkeypatch):
    url, asked = serve(real("chase"))
    monkeypatch.setenv("OCTLIB_DATA", str(tmp_path / "fetched"))
    fetch("chase", url)
    fetch("chase", url)
    assert len(load("chase")) == 28 and len(asked) == 84


def test_soctas_source_files_match_their_checksums_and_pixels(real, serve, tmp_path):
    source = real("socta-source-bytes")
    files = {path: checksum for path, checksum in checksums("socta").items() if (source / path).exists()}
    download(serve(source)[0], files, tmp_path / "socta")
    assert len(files) == 6
    for path in files:
        assert np.array_equal(read_image(tmp_path / "socta" / path), read_image(real("socta") / path))


def test_a_gated_set_says_how_to_obtain_it():
    with pytest.raises(OctlibError, match=r"Sign up at drive\.grand-challenge\.org"):
        fetch("drive")


def test_an_archive_is_unpacked(tmp_path, serve):
    with zipfile.ZipFile(tmp_path / "123", "w") as archive:
        archive.writestr("outer/a.txt", "a")
    files = {"123": hashlib.sha256((tmp_path / "123").read_bytes()).hexdigest()}
    download(serve(tmp_path)[0], files, tmp_path / "set", zipped=True)
    assert [path.name for path in (tmp_path / "set").rglob("*")] == ["outer", "a.txt"]


def test_unals_checksums_cover_its_index_and_match_its_files(real):
    root, files = real("unal"), checksums("unal")
    for entry in read_manifest(INDEXES / "unal.csv", root):
        for path in (entry.image, *entry.class_masks.values()):
            assert files[path.relative_to(root).as_posix()] == hashlib.sha256(path.read_bytes()).hexdigest()
