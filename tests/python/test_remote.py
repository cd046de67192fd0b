"""Remote files, from servers that the tests start on loopback: MinIO, which checks signatures, and
small ones for HTTP and WebHDFS."""

import contextlib
import http.server
import json
import os
import shutil
import socket
import ssl
import subprocess
import threading
import time
import urllib.parse
import urllib.request

import fsspec
import numpy as np
import pandas as pd
import pyarrow.fs
import pytest

import plait
import plait.dataframe as dd
from test_cli import output, result, run

KEY, SECRET = "plait-tests", "a/s3cret+key"
TABLE = pd.DataFrame({"n": range(60_000), "x": np.random.default_rng(0).normal(size=60_000)})


def assert_is_table(frame, want=TABLE):
    pd.testing.assert_frame_equal(frame.compute().reset_index(drop=True), want)


@pytest.fixture(autouse=True)
def no_ambient_keys(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith("AWS_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", str(tmp_path / "credentials"))
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")


# S3


@pytest.fixture(scope="module")
def minio(tmp_path_factory):
    """storage_options for the server, pyarrow's own client for it, and where it keeps its data."""
    if not shutil.which("minio"):
        assert not os.environ.get("CI"), "CI must install MinIO"
        pytest.skip("the S3 tests need MinIO: see scripts/install_minio.sh")
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = f"127.0.0.1:{free.getsockname()[1]}"
    folder = tmp_path_factory.mktemp("minio")
    quiet = dict.fromkeys(["MINIO_UPDATE", "MINIO_BROWSER", "MINIO_CALLHOME_ENABLE"], "off")
    settings = {**os.environ, **quiet, "MINIO_ROOT_USER": KEY, "MINIO_ROOT_PASSWORD": SECRET}
    command = ["minio", "server", "--quiet", "--address", address, "--certs-dir", "certs", "data"]
    with (
        subprocess.Popen(command, cwd=folder, env=settings, stdout=subprocess.DEVNULL) as server,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        try:
            for _ in range(600):
                with contextlib.suppress(OSError):
                    urllib.request.urlopen(f"http://{address}/minio/health/cluster").close()
                    break
                time.sleep(0.1)
            options = {"key": KEY, "secret": SECRET, "endpoint_url": f"http://{address}"}
            client = pyarrow.fs.S3FileSystem(
                access_key=KEY,
                secret_key=SECRET,
                region="us-east-1",
                endpoint_override=options["endpoint_url"],
                allow_bucket_creation=True,
            )
            client.create_dir("data")
            yield options, client, folder / "data"
        finally:
            server.kill()


def put(client, key, data):
    with client.open_output_stream(f"data/{key}") as stream:
        stream.write(data)


def keys(client, folder):
    found = client.get_file_info(pyarrow.fs.FileSelector(f"data/{folder}", recursive=True))
    return sorted(each.base_name for each in found if each.is_file)


def test_s3_files_folders_and_globs(minio):
    options, client, _ = minio
    folder = "odd name=a+b é&%20"
    for n, part in [(2, TABLE[:25_000]), (10, TABLE[25_000:])]:
        put(client, f"{folder}/part.{n}.parquet", part.to_parquet(index=False))
        put(client, f"texts/{n}.csv", part.to_csv(index=False).encode())
    put(client, f"{folder}/_SUCCESS", b"")
    for path in [folder, f"{folder}/", f"{folder}/part.*.parquet", "odd*/**/*.parquet"]:
        frame = dd.read_parquet(f"s3://data/{path}", storage_options=options)
        assert_is_table(frame[["n", "x"]])
    assert_is_table(dd.read_csv("s3://data/texts/*.csv", storage_options=options))
    assert len(dd.read_csv("s3://data/texts/2.csv", storage_options=options)) == 25_000
    assert SECRET not in frame.explain()
    with pytest.raises(FileNotFoundError, match="s3://data/absent"):
        dd.read_csv("s3://data/absent", storage_options=options)


def test_s3_writes_in_parts_and_lists_in_pages(minio):
    options, client, disk = minio
    large = pd.DataFrame({"x": np.random.default_rng(1).random(1_000_000)})
    dd.from_pandas(large, 1).to_parquet("s3://data/large", storage_options=options)
    pd.testing.assert_frame_equal(pd.read_parquet("data/large", filesystem=client), large)

    put(client, "many/.first", b"")
    for n in range(1001):  # far quicker than asking the server to store them
        shutil.copytree(disk / "data/many/.first", disk / f"data/many/.{n}")
    assert len(keys(client, "many")) == 1002
    many = dd.from_pandas(TABLE, 3)
    many.to_csv("s3://data/many/*.csv", index=False, storage_options=options)
    assert_is_table(dd.read_csv("s3://data/many", storage_options=options))


def test_s3_appends_to_folders_of_keys(minio):
    options, client, _ = minio
    where = {"path": "s3://data/keyed", "storage_options": options}
    keyed = dd.from_pandas(TABLE.assign(_k=TABLE.n // 40_000), 2)
    for _ in range(2):
        keyed.to_parquet(**where, partition_on="_k", write_index=False, append=True)
    assert len(keys(client, "keyed")) == 6
    assert dd.read_parquet(**where).n.sum().compute() == 2 * TABLE.n.sum()


def test_s3_appends_that_race_replace_nothing(minio):
    options, client, _ = minio

    def meddle(part):
        if part.index[0]:
            put(client, "raced/part.0.parquet", TABLE[:5].to_parquet())
        return part

    frame = dd.from_pandas(TABLE, 2).map_partitions(meddle, meta=TABLE[:0])
    with pytest.raises(OSError, match="exists already"):
        frame.to_parquet("s3://data/raced", append=True, storage_options=options)
    assert_is_table(dd.read_parquet("s3://data/raced", storage_options=options), TABLE[:5])


def test_s3_from_the_shell(minio, monkeypatch, tmp_path):
    monkeypatch.setenv("AWS_ENDPOINT_URL", minio[0]["endpoint_url"])
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", KEY)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
    TABLE.to_csv(tmp_path / "t.csv", index=False)
    for url in ["s3://data/shell", "s3://data/shell.csv"]:
        output("convert", tmp_path / "t.csv", url)
        assert b"exists" in run("convert", tmp_path / "t.csv", url, "-n", 1).stderr
        output("convert", tmp_path / "t.csv", url, "--append")
        assert result("query", url, "--agg", "s = sum(n)").s[0] == 2 * TABLE.n.sum()
    assert b"AccessDenied" in run("head", url, "--anonymous").stderr


def test_s3_overwrites_only_once_all_is_uploaded(minio):
    options, client, disk = minio
    where = {"path": "s3://data/out", "storage_options": options}
    dd.from_pandas(TABLE, 3).to_parquet(**where)
    old = dd.read_parquet(**where)
    with pytest.raises(ValueError):
        old.assign(n=old.n.where(old.n < 59_999).astype("int8")).to_parquet(**where, overwrite=True)
    assert_is_table(old)
    assert not list(disk.glob(".minio.sys/multipart/*/*/xl.meta"))
    old[old.n < 5].repartition(npartitions=1).to_parquet(**where, overwrite=True)
    assert len(keys(client, "out")) == 1
    assert_is_table(dd.read_parquet(**where), TABLE[:5])
    with pytest.raises(OSError, match="changed"):
        old.partitions[0].compute()


def test_s3_keys_come_from_variables_or_a_profile(minio, monkeypatch, tmp_path):
    options, client, _ = minio
    put(client, "one.csv", b"a\n1\n")

    def read(**given):
        return len(dd.read_csv("s3://data/one.csv", storage_options=given))

    monkeypatch.setenv("AWS_ENDPOINT_URL", options["endpoint_url"])
    with pytest.raises(ValueError, match="no keys"):
        read()
    with pytest.raises(OSError, match="AccessDenied"):
        read(anon=True)
    with pytest.raises(OSError, match="SignatureDoesNotMatch") as caught:
        read(key=KEY, secret=SECRET + "x")
    assert SECRET not in str(caught.value)
    (tmp_path / "credentials").write_text(
        f"[default]\naws_access_key_id = wrong\naws_secret_access_key = wrong\n"
        f"[work]\naws_access_key_id = {KEY}\naws_secret_access_key={SECRET}\n"
    )
    assert read(profile="work") == 1
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", KEY)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", SECRET)
    assert read() == 1


# HTTP and WebHDFS


class Handler(http.server.BaseHTTPRequestHandler):
    """Serves `server.folder` plainly, and under /webhdfs/v1 as the WebHDFS specification says."""

    def log_message(self, *arguments):
        pass

    def answer(self, status, body=b"", **headers):
        body = json.dumps(body).encode() if isinstance(body, dict) else body
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(body)

    def do_GET(self):
        self.server.requests.append(self.path)
        url = urllib.parse.urlsplit(self.path)
        name = urllib.parse.unquote(url.path)
        path = self.server.folder / name.removeprefix("/webhdfs/v1").lstrip("/")
        self.server.keys_seen.add(self.headers["X-Key"])
        if url.query.startswith("moved="):
            self.answer(302, Location=url.query.removeprefix("moved="))
        elif self.server.failures:
            self.server.failures -= 1
            self.answer(503)
        elif not path.exists():
            self.answer(404, {"RemoteException": {"exception": "FileNotFoundException"}})
        elif name.startswith("/webhdfs/v1"):
            self.webhdfs(path, dict(urllib.parse.parse_qsl(url.query)))
        elif self.server.ranges and self.headers["Range"]:
            first, last = map(int, self.headers["Range"].removeprefix("bytes=").split("-"))
            data = path.read_bytes()
            self.server.sent += last + 1 - first
            span = f"bytes {first}-{last}/{len(data)}"
            self.answer(206, data[first : last + 1], Content_Range=span, ETag=hash(data))
        else:
            self.answer(200, path.read_bytes())

    def change(self):
        url = urllib.parse.urlsplit(self.path)
        query = dict(urllib.parse.parse_qsl(url.query))
        path = self.server.folder / urllib.parse.unquote(url.path).removeprefix("/webhdfs/v1/")
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        operation = (self.command, query["op"])
        if operation in [("PUT", "CREATE"), ("POST", "APPEND")] and "datanode" not in query:
            place = f"http://{self.headers['Host']}{self.path}&datanode=1"
            self.answer(400 if body else 307, Location=place)  # a name node takes no data
        elif operation == ("PUT", "CREATE"):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(body)
            self.answer(201)
        elif operation == ("POST", "APPEND"):
            path.write_bytes(path.read_bytes() + body)
            self.answer(503 if self.server.lost_answers else 200)
            self.server.lost_answers = False
        elif operation == ("PUT", "RENAME"):
            target = self.server.folder / query["destination"].lstrip("/")
            allowed = query.get("renameoptions") == "OVERWRITE" or not target.exists()
            self.answer(200, {"boolean": allowed and bool(path.replace(target))})
        elif operation == ("DELETE", "DELETE"):
            self.answer(200, {"boolean": path.exists() and not path.unlink()})
        else:
            self.answer(400)

    def do_PUT(self):
        self.change()

    do_POST = do_DELETE = do_PUT

    def webhdfs(self, path, query):
        def status(of, name):
            facts = of.stat()
            kind = "DIRECTORY" if of.is_dir() else "FILE"
            return {
                "pathSuffix": name,
                "type": kind,
                "length": facts.st_size,
                "modificationTime": facts.st_mtime_ns // 10**6,
            }

        if query["op"] == "GETFILESTATUS":
            self.answer(200, {"FileStatus": status(path, "")})
        elif query["op"] == "OPEN" and "datanode" not in query:
            self.answer(307, Location=f"http://{self.headers['Host']}{self.path}&datanode=1")
        elif query["op"] == "OPEN":
            self.answer(200, path.read_bytes()[int(query["offset"]) :][: int(query["length"])])
        else:
            names = sorted(name for name in os.listdir(path) if name > query.get("startAfter", ""))
            page = names if query["op"] == "LISTSTATUS" else names[:2]
            listing = {"FileStatuses": {"FileStatus": [status(path / n, n) for n in page]}}
            batch = {"partialListing": listing, "remainingEntries": len(names) - len(page)}
            self.answer(200, listing if page is names else {"DirectoryListing": batch})


@contextlib.contextmanager
def serving(folder, tls=None):
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.folder, server.requests, server.failures, server.ranges = folder, [], 0, True
        server.lost_answers, server.keys_seen, server.sent = False, set(), 0
        server.address = f"127.0.0.1:{server.server_port}"
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.shutdown()


@pytest.fixture
def server(tmp_path):
    TABLE.to_parquet(tmp_path / "t.parquet", row_group_size=5000)
    with serving(tmp_path) as running:
        yield running


@pytest.mark.parametrize("ranges", [True, False])
def test_http_merges_reads_and_retries(server, ranges):
    server.ranges, server.failures = ranges, 1
    frame = dd.read_parquet(f"http://me:{KEY}@{server.address}/t.parquet?token={KEY}")
    assert_is_table(frame)
    assert len(server.requests) < 18 and KEY not in frame.explain()


@pytest.mark.parametrize("limit", ["4GB", "64MB"])
def test_parquet_fetches_the_wanted_columns_once(server, limit):
    wide = pd.DataFrame(np.random.default_rng(2).random((200_000, 6)), columns=list("abcdef"))
    wide.to_parquet(server.folder / "w.parquet", row_group_size=50_000, use_dictionary=False)
    frame = dd.read_parquet([f"http://{server.address}/w.parquet"])[list("abce")]
    server.requests.clear()
    server.sent = 0
    with plait.config.set({"threads": 2, "memory-limit": limit}):
        assert_is_table(frame, wide[list("abce")])
    if limit == "4GB":
        assert len(server.requests) == 8 and server.sent < 1.01 * 4 * 8 * len(wide)


def test_http_failures_name_the_file_and_no_secret(server):
    frame = dd.read_parquet(f"http://{server.address}/t.parquet?token={KEY}")
    TABLE[::-1].to_parquet(server.folder / "t.parquet", row_group_size=5000)
    with pytest.raises(OSError, match="t.parquet.*changed"):
        frame.compute()
    with pytest.raises(FileNotFoundError, match="absent.csv: no such file"):
        dd.read_csv(f"http://{server.address}/absent.csv?token={KEY}")
    server.failures = 100
    with pytest.raises(OSError, match="t.parquet: .*503"):
        dd.read_parquet(f"http://{server.address}/t.parquet?token={KEY}")
    assert server.failures == 95


def test_headers_follow_no_redirect_to_another_server(server):
    options = {"headers": {"X-Key": SECRET}}
    url = f"http://{server.address}/t.parquet?moved="
    assert_is_table(dd.read_parquet(url + "/t.parquet", storage_options=options))
    with serving(server.folder) as other:
        url += f"http://{other.address}/t.parquet"
        assert_is_table(dd.read_parquet(url, storage_options=options))
    assert (server.keys_seen, other.keys_seen) == ({SECRET}, {None})


def test_certificates_are_verified(server, monkeypatch):
    pem = server.folder / "own.pem"
    making = "req -x509 -newkey ed25519 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(["openssl", *making.split(), "-keyout", pem, "-out", pem], check=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(pem)
    with serving(server.folder, tls) as secure:
        with pytest.raises(OSError, match="certificate"):
            dd.read_parquet(f"https://{secure.address}/t.parquet")
        monkeypatch.setenv("SSL_CERT_FILE", str(pem))
        assert_is_table(dd.read_parquet(f"https://{secure.address}/t.parquet"))


def test_webhdfs(server):
    (server.folder / "logs" / "a b").mkdir(parents=True)
    for n in range(5):
        TABLE[n * 12_000 : (n + 1) * 12_000].to_csv(
            server.folder / f"logs/a b/{n}.csv", index=False
        )
    # fsspec's client vouches for the server.
    client = fsspec.filesystem("webhdfs", host="127.0.0.1", port=server.server_port)
    assert len(client.find("/logs")) == 5
    assert client.cat_file("/logs/a b/0.csv", 0, 3) == b"n,x"

    frame = dd.read_csv(f"hdfs://{server.address}/logs/*/*.csv", storage_options={"user": "a&b"})
    assert_is_table(frame)
    assert "user.name=a%26b" in server.requests[-1]
    assert_is_table(dd.read_parquet(f"webhdfs://{server.address}/t.parquet"))
    os.utime(server.folder / "logs/a b/3.csv", (1, 1))
    with pytest.raises(OSError, match="3.csv.*changed"):
        frame.compute()


def test_webhdfs_writes(server):
    client = fsspec.filesystem("webhdfs", host="127.0.0.1", port=server.server_port)
    with client.open("/a", "wb") as file:
        file.write(b"vouched for")
    client.mv("/a", "/b")
    assert (server.folder / "b").read_bytes() == b"vouched for"

    url, folder = f"hdfs://{server.address}/new é", server.folder / "new é"
    dd.from_pandas(TABLE, 3).to_parquet(url)
    dd.from_pandas(TABLE, 2).to_parquet(url, overwrite=True)
    server.lost_answers = True
    with pytest.raises(OSError, match="other bytes"):
        dd.from_pandas(TABLE[:5], 1).to_parquet(url, overwrite=True)
    assert sorted(os.listdir(folder)) == ["part.0.parquet", "part.1.parquet"]
    pd.testing.assert_frame_equal(pd.read_parquet(folder), TABLE)
    assert result("query", url, "--agg", "s = sum(n)").s[0] == TABLE.n.sum()


def test_remote_text_is_read_once_in_large_pieces(server):
    rows = pd.DataFrame({"n": range(120_000), "text": "a line\nand " + "more " * 20})
    rows.to_csv(server.folder / "long.csv", index=False)
    frame = dd.read_csv(f"http://{server.address}/long.csv")
    server.requests.clear()
    assert_is_table(frame, rows)
    assert len(server.requests) <= 10


# fsspec


def test_other_protocols_go_through_fsspec(tmp_path):
    url = f"memory://{tmp_path.name}"
    dd.from_pandas(TABLE, 3).to_parquet(f"{url}/out", write_index=False)
    dd.from_pandas(TABLE, 2).to_parquet(f"{url}/out", write_index=False, overwrite=True)
    assert len(fsspec.filesystem("memory").find(url)) == 2
    assert_is_table(dd.read_parquet(f"{url}/out"))
    dd.from_pandas(TABLE, 2).to_csv(f"{url}/*.csv", index=False)
    assert_is_table(dd.read_csv(f"{url}/*.csv"))
    with pytest.raises(FileNotFoundError):
        dd.read_csv(f"{url}/absent.csv")


@pytest.mark.parametrize("system", [fsspec.filesystem("file"), pyarrow.fs.LocalFileSystem()])
def test_a_given_file_system(tmp_path, system):
    TABLE.to_parquet(tmp_path / "t.parquet")
    assert_is_table(dd.read_parquet(tmp_path, filesystem=system))


def test_a_chained_url():
    fsspec.filesystem("memory").pipe("/chained/t.csv", b"a\n1\n")
    assert dd.read_csv("simplecache::memory://chained/t.csv").a.sum().compute() == 1
