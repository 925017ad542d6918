import hashlib
import threading
import time
import zipfile
from email.utils import formatdate
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from toys import write

from octlib.data.fetch import checksums, download, fetch
from octlib.data.images import read_image
from octlib.data.load import load
from octlib.data.manifest import read_manifest
from octlib.data.named import source
from octlib.data.sets.finding import INDEXES
from octlib.errors import OctlibError
from octlib.files import data_home


@pytest.fixture
def answers():
    """A status and headers for each of the server's next answers, which it gives in place of a file."""
    return []


@pytest.fixture
def serve(monkeypatch, answers):
    """Serves a folder on loopback. Returns its address and the list of paths that were asked for."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    servers = []
    asked = []

    class Handler(SimpleHTTPRequestHandler):
        def do_GET(self):
            if not answers:
                return super().do_GET()
            status, headers = answers.pop(0)
            self.send_response(status)
            for name, value in {"Content-Length": "0", **headers}.items():
                self.send_header(name, value)
            self.end_headers()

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


@pytest.fixture
def small_chase(tmp_path, serve, monkeypatch):
    """One picture and its mask stand in for all of `chase`. Returns what `serve` does."""
    files = {}
    for path in ("images/Image_01L.png", "manual/Image_01L_1stHO.png"):
        write(tmp_path / "served" / path, np.eye(4, dtype=np.uint8))
        files[path] = hashlib.sha256((tmp_path / "served" / path).read_bytes()).hexdigest()
    monkeypatch.setattr("octlib.data.fetch.checksums", lambda name: files)
    return serve(tmp_path / "served")


@pytest.fixture
def download_one(tmp_path, serve):
    """Downloads one small file, and returns its content."""
    (tmp_path / "a.bin").write_bytes(b"one")
    url, _ = serve(tmp_path)

    def run():
        download(url, {"a.bin": hashlib.sha256(b"one").hexdigest()}, tmp_path / "set")
        return (tmp_path / "set/a.bin").read_bytes()

    return run


@pytest.mark.parametrize(("damage", "cause"), [("missing", "404"), ("altered", "checksum")])
def test_a_failed_download_resumes_with_what_is_missing(tmp_path, serve, damage, cause):
    contents = {"a/1.bin": b"one", "a/2.bin": b"two", "3.bin": b"three"}
    files = {path: hashlib.sha256(content).hexdigest() for path, content in contents.items()}
    served = tmp_path / "served"
    folder = tmp_path / "set"
    (served / "a").mkdir(parents=True)
    for path in ("a/1.bin", "a/2.bin"):
        (served / path).write_bytes(contents[path])
    if damage == "altered":
        (served / "3.bin").write_bytes(b"thre")
    url, asked = serve(served)
    with pytest.raises(OctlibError, match=rf"3.bin.*{cause}"):
        download(url, files, folder)
    assert not folder.exists()
    (served / "3.bin").write_bytes(b"three")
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
    served = real("socta-source-bytes")
    files = {path: checksum for path, checksum in checksums("socta").items() if (served / path).exists()}
    download(serve(served)[0], files, tmp_path / "socta")
    assert len(files) == 6
    for path in files:
        assert np.array_equal(read_image(tmp_path / "socta" / path), read_image(real("socta") / path))


@pytest.mark.parametrize("name", ["kermany_lesions", "nyu_onh"])
def test_a_sample_of_a_sets_files_downloads_with_its_checksums(real, serve, tmp_path, name):
    files = dict(list(checksums(name).items())[::80])
    download(serve(real(name))[0], files, tmp_path / name)
    assert all((tmp_path / name / path).read_bytes() == (real(name) / path).read_bytes() for path in files)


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
    root = real("unal")
    files = checksums("unal")
    for entry in read_manifest(INDEXES / "unal.csv", root):
        for path in (entry.image, *entry.class_masks.values()):
            assert files[path.relative_to(root).as_posix()] == hashlib.sha256(path.read_bytes()).hexdigest()


@pytest.mark.parametrize(("status", "as_date"), [(429, False), (503, True)])
def test_a_busy_server_is_left_alone_for_as_long_as_it_asks(download_one, answers, status, as_date):
    start = time.time()
    end = int(start) + 2 if as_date else start + 1
    answers.append((status, {"Retry-After": "0"}))
    answers.append((status, {"Retry-After": formatdate(end, usegmt=True) if as_date else "1"}))
    assert download_one() == b"one"
    assert time.time() >= end


@pytest.mark.parametrize(("seconds", "requests"), [(3600, 1), (0, 6)])
def test_a_server_that_stays_busy_ends_the_download(download_one, answers, seconds, requests):
    answers.extend([(429, {"Retry-After": str(seconds)})] * 10)
    with pytest.raises(OctlibError, match=rf"a.bin has too many requests. Wait {seconds} s"):
        download_one()
    assert len(answers) == 10 - requests


def test_an_empty_202_is_not_blamed_on_the_checksum(download_one, answers):
    answers.extend([(202, {})] * 2)
    with pytest.raises(OctlibError, match=r"a.bin answered '202 Accepted' and sent no file"):
        download_one()


def test_amd_sd_comes_from_the_address_that_answers_scripts():
    (archive,) = checksums("amd_sd")
    assert source("amd_sd").url + archive == "https://ndownloader.figshare.com/files/48777037"


@pytest.mark.parametrize("litter", [".DS_Store", "Thumbs.db", "images/notes.txt"])
def test_a_folder_without_scans_is_no_finished_download(small_chase, litter):
    for name in ("chase", "drive"):
        (data_home() / name / litter).parent.mkdir(parents=True)
        (data_home() / name / litter).write_text("mine")
    folder = fetch("chase", small_chase[0])
    assert len(load("chase")) == 1
    assert (folder / litter).read_text() == "mine"
    assert not folder.with_name("chase.partial").exists()
    with pytest.raises(OctlibError, match="no direct download"):
        fetch("drive")


def test_a_lost_file_is_fetched_again_and_a_changed_one_is_kept(small_chase):
    url, asked = small_chase
    folder = fetch("chase", url)
    (folder / "images/Image_01L.png").unlink()
    (folder / "manual/Image_01L_1stHO.png").write_text("corrected")
    fetch("chase", url)
    assert asked[2:] == ["/images/Image_01L.png"]
    assert (folder / "manual/Image_01L_1stHO.png").read_text() == "corrected"


def test_a_set_that_was_unpacked_by_hand_is_not_downloaded(small_chase):
    url, asked = small_chase
    for name in ("Image_01L.png", "Image_01L_1stHO.png"):
        write(data_home() / "chase/CHASEDB1" / name, np.eye(4, dtype=np.uint8))
    fetch("chase", url)
    assert asked == []
