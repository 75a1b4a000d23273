"""Objects in a real S3 server on loopback, and Delta tables there and on disk."""

import io
import json
import logging
import os
import re
import shutil
import threading
from pathlib import Path

import polars as pl
import pytest
from oracle import binary
from polars.testing import assert_frame_equal

import rocframe as rf
from rocframe._engine.partitions.cluster import connect

pytestmark = pytest.mark.usefixtures("here")
ROWS, SECRET = binary(0, 9000, 500), "a-secret-of-the-tests"
WANTED = rf.auc(ROWS, "y", "s")


class Server:
    """moto, behind a door that notes each request and can be made to fail."""

    def __init__(self):
        from moto.server import DomainDispatcherApplication, create_backend_app
        from werkzeug.serving import make_server

        self.requests, self.fault = [], None
        self._app = DomainDispatcherApplication(create_backend_app)
        self.http = make_server("127.0.0.1", 0, self._answer, threaded=True)

    def _answer(self, request, start):
        self.requests.append(request)
        if self.fault == "denied":
            start("403 Forbidden", [])
            return [f"<Error><Code>AccessDenied</Code><Message>{SECRET}</Message></Error>".encode()]
        body = b"".join(self._app(request, start))
        # The first rows arrive, so that the run has begun when the line goes dead.
        if self.fault == "cut" and len(body) > 30_000 and sum(map(self._is_read, self.requests)) > self.spared:
            request["werkzeug.socket"].shutdown(2)
        return [body]

    @staticmethod
    def _is_read(request):
        return request["REQUEST_METHOD"] == "GET" and "HTTP_RANGE" in request

    def put(self, key, frame):
        file = io.BytesIO()
        {"csv": frame.write_csv, "arrow": frame.write_ipc}.get(key.rpartition(".")[2], frame.write_parquet)(file)
        self.client.put_object(Bucket="scores", Key=key, Body=file.getvalue())


@pytest.fixture(scope="module")
def server():
    with pytest.MonkeyPatch.context() as patch:
        # Set before any client exists, since one without them would ask the network.
        for name in [name for name in os.environ if name.startswith("AWS_") or name.lower().endswith("_proxy")]:
            patch.delenv(name)
        settings = {"ACCESS_KEY_ID": "tests", "SECRET_ACCESS_KEY": SECRET, "EC2_METADATA_DISABLED": "true"}
        for name, value in (settings | {"REGION": "us-east-1", "DEFAULT_REGION": "us-east-1"}).items():
            patch.setenv(f"AWS_{name}", value)
        own = Server()
        patch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{own.http.port}")
        logging.getLogger("werkzeug").setLevel(logging.CRITICAL)
        threading.Thread(target=own.http.serve_forever, daemon=True).start()
        import boto3

        own.client = boto3.client("s3", endpoint_url=os.environ["AWS_ENDPOINT_URL"])
        own.client.create_bucket(Bucket="scores")
        yield own
        own.client.close()
        own.http.shutdown()
        own.http.server_close()


@pytest.fixture
def s3(server):
    server.requests.clear()
    yield server
    server.fault = None


def spec(path, **keys):
    return {"version": 1, "inputs": path, "truth": "y", "score": "s", "metrics": "auc", **keys}


def written(path, **keys):
    Path("s.yaml").write_text(json.dumps(spec(path, **keys)))
    return "s.yaml"


@pytest.mark.parametrize("memory", [None, "1MB"])
@pytest.mark.parametrize("suffix", ["parquet", "arrow", "csv"])
@pytest.mark.slow
def test_objects_patterns_and_hive_folders(s3, suffix, memory):
    s3.put(f"one [1].{suffix}", ROWS)
    assert_frame_equal(rf.apply(spec(f"s3://scores/one [1].{suffix}"), memory=memory)["metrics"], WANTED)
    for (g,), part in ROWS.partition_by("g", as_dict=True, include_key=False).items():
        s3.put(f"{suffix}/g={g}/part.{suffix}", part)
    for beside in (f"{suffix}/_SUCCESS", f"{suffix}/g=1/", f"{suffix}/g=1/.part.crc", f"{suffix}2/g=1/x.{suffix}"):
        s3.client.put_object(Bucket="scores", Key=beside, Body=b"")
    wanted = rf.auc(ROWS.cast({"g": pl.String}), "y", "s", by="g")
    for path in ("", "/", f"/**/*.{suffix}", "/g={g}"):
        assert_frame_equal(rf.apply(spec(f"s3://scores/{suffix}{path}", by="g"), memory=memory)["metrics"], wanted)


def test_a_listing_of_several_pages(s3):
    from moto.s3.models import s3_backends

    store = s3_backends["123456789012"]["aws"]
    for i in range(1001):
        store.put_object("scores", f"pages/m{i}.log", b"not data")
    s3.put("pages/a.csv", ROWS[:4000])
    s3.put("pages/z.csv", ROWS[4000:])
    assert rf.apply(spec("s3://scores/pages/*.csv"))["metrics"].equals(WANTED)
    assert any("continuation-token" in request["QUERY_STRING"] for request in s3.requests)


def test_the_manifest_has_a_tag_and_no_secret(s3, command):
    s3.put("tagged.parquet", ROWS)
    assert command("apply", written("s3://scores/tagged.parquet", manifest="m.json")).exit_code == 0
    head = s3.client.head_object(Bucket="scores", Key="tagged.parquet")
    entry = {"path": "s3://scores/tagged.parquet", "size": head["ContentLength"], "etag": head["ETag"].strip('"')}
    assert json.loads(Path("m.json").read_text())["inputs"] == [entry | {"rows": 9000}]
    assert SECRET not in Path("m.json").read_text()
    assert command("status", "s.yaml").exit_code == 0
    s3.put("tagged.parquet", ROWS.reverse())
    assert "s3://scores/tagged.parquet has changed" in command("status", "s.yaml").stdout
    assert "s3://scores/tagged.parquet" in command("init", "s3://scores/tagged.parquet").stdout


@pytest.mark.parametrize(
    ("path", "fault", "cause"),
    [
        ("s3://scores/f.parquet", "denied", "denied"),
        ("s3://scores/f*", "denied", "AccessDenied"),
        ("s3://nowhere/f.parquet", None, "NoSuchBucket"),
        ("s3://scores/absent.csv", None, "matches no object"),
        (f"s3://me:{SECRET}@scores/f.csv", None, "takes no credentials"),
        ("s3://scores/f.parquet", "cut", "connection"),
        ("s3://scores/f.csv", "cut", "connection"),
    ],
)
def test_a_failure_is_told_and_writes_nothing(s3, command, path, fault, cause):
    for name in ("f.parquet", "f.csv"):
        s3.put(name, binary(0, 60_000, 10**9))
    s3.fault, s3.spared = fault, 3
    done = command("apply", written(path, outputs={"show": "metrics", "path": "m.csv"}))
    assert (done.exit_code, done.stdout, Path("m.csv").exists()) == (2, "", False)
    assert cause in done.stderr
    assert SECRET not in done.stderr


def delta_table(place):
    """It has been overwritten, and some rows deleted. Those that are left are ROWS."""
    from deltalake import DeltaTable, write_deltalake

    options = {"storage_options": {"allow_http": "true"} if "://" in place else None}
    write_deltalake(place, ROWS.with_columns(s=0.5), partition_by=["g"], **options)
    write_deltalake(
        place, pl.concat([ROWS, ROWS.with_columns(w=9, s=0.1).cast(ROWS.schema)]), mode="overwrite", **options
    )
    DeltaTable(place, **options).delete("w = 9")
    return DeltaTable(place, **options)


@pytest.mark.parametrize("place", ["a table", "s3://scores/table"])
def test_a_delta_table_is_read_through_its_log(s3, command, place):
    table = delta_table(place)
    for memory in (None, "1MB"):
        found = rf.apply(written(place, by="g", manifest="m.json"), memory=memory)["metrics"]
        assert_frame_equal(found, rf.auc(ROWS, "y", "s", by="g"))
    (entry,) = json.loads(Path("m.json").read_text())["inputs"]
    assert (entry["path"], entry["table_version"], entry["rows"]) == (place, 2, 9000)
    assert command("status", "s.yaml").exit_code == 0
    table.delete("g = 0")
    assert "table has changed" in command("status", "s.yaml").stdout
    for within in ("/**/*.parquet", "/g=1"):
        with pytest.raises(rf.DataError, match=r"table is a Delta table.*the table's own folder"):
            rf.apply(spec(place + within))


def test_no_output_lands_in_a_delta_table():
    name = Path(delta_table("table").file_uris()[0])
    with pytest.raises(rf.SpecError, match="would overwrite an input"):
        rf.apply(spec("table", outputs={"show": "metrics", "path": name}))


@pytest.mark.slow
def test_workers_need_no_shared_disk(s3, here):
    for name in ("w.parquet", "w.csv"):
        s3.put(name, ROWS.with_row_index("id").drop("y"))
    s3.put("labels.arrow", ROWS.with_row_index("id").select("id", "y"))
    delta_table("s3://scores/shared")
    join = {"join": {"inputs": "s3://scores/labels.arrow", "on": "id"}}
    with connect(2, None, None, here) as client:
        for path, keys in {"w.parquet": join, "w.csv": join, "shared": {}}.items():
            assert_frame_equal(
                rf.apply(spec(f"s3://scores/{path}", **keys), client=client, memory="4MB")["metrics"], WANTED
            )


@pytest.mark.parametrize("marker", ["empty/", "g=1_$folder$", "g=1/"])
def test_folder_markers_are_left_out(s3, marker):
    folder = f"marked{len(marker)}"
    s3.put(f"{folder}/g=1/part.csv", ROWS.drop("g"))
    s3.client.put_object(Bucket="scores", Key=f"{folder}/{marker}", Body=b"")
    assert rf.apply(spec(f"s3://scores/{folder}"))["metrics"].equals(WANTED)


@pytest.mark.parametrize("place", ["cities", "s3://scores/cities"])
def test_partitions_whose_values_are_escaped(s3, place):
    from deltalake import write_deltalake

    rows = ROWS.with_columns(city=pl.col("g").replace_strict({0: "New York", 1: "São/Paulo", 2: "100%"}))
    write_deltalake(
        place, rows, partition_by=["city"], storage_options={"allow_http": "true"} if ":" in place else None
    )
    assert_frame_equal(rf.apply(spec(place, by="city"))["metrics"], rf.auc(rows, "y", "s", by="city"))


@pytest.mark.parametrize("folder", ["plain", "My Documents", "José"])
def test_deleted_rows_stay_deleted_under_any_path(reference, folder):
    shutil.copytree(reference / "delta-deleted", f"{folder}/table")
    assert rf.apply(spec(f"{folder}/table"))["metrics"].select("value", "n").row(0) == (1, 6)


def test_every_request_has_the_environments_keys(s3, here, monkeypatch):
    s3.put("signed.parquet", ROWS)
    Path(".aws").mkdir()
    Path(".aws/credentials").write_text("[other]\naws_access_key_id=a\naws_secret_access_key=b\naws_session_token=c\n")
    monkeypatch.setenv("HOME", str(here))
    for key in ("first", "refreshed"):
        monkeypatch.setenv("AWS_ACCESS_KEY_ID", key)
        s3.requests.clear()
        assert rf.apply(spec("s3://scores/signed.parquet"))["metrics"].equals(WANTED)
        signed = {re.search(r"Credential=(\w+)", request["HTTP_AUTHORIZATION"])[1] for request in s3.requests}
        assert (signed, {request.get("HTTP_X_AMZ_SECURITY_TOKEN") for request in s3.requests}) == ({key}, {None})


def test_an_object_that_is_replaced_while_it_is_read(s3, monkeypatch):
    from rocframe._spec.dataset import Dataset

    s3.put("replaced.parquet", ROWS)
    read = Dataset.read

    def after_a_replacement(dataset, place):
        s3.put("replaced.parquet", ROWS.with_columns(s=1 - pl.col("s")))
        return read(dataset, place)

    monkeypatch.setattr(Dataset, "read", after_a_replacement)
    with pytest.raises(rf.DataError, match="changed"):
        rf.apply(spec("s3://scores/replaced.parquet"))


@pytest.mark.parametrize("scheme", ["s3a", "abfss", "https"])
def test_other_addresses_are_refused_by_name(scheme):
    with pytest.raises(rf.DataError, match=f"an address with {scheme}:// cannot be read"):
        rf.apply(spec(f"{scheme}://127.0.0.1/p.csv"))


def test_a_key_that_cannot_be_listed_is_named(s3):
    s3.put("slashes/part.csv", ROWS)
    s3.client.put_object(Bucket="scores", Key="slashes/a//", Body=b"")
    with pytest.raises(rf.DataError, match='the key "slashes/a//", with two slashes'):
        rf.apply(spec("s3://scores/slashes"))
    s3.client.delete_object(Bucket="scores", Key="slashes/a//")
    assert rf.apply(spec("s3://scores/slashes"))["metrics"].equals(WANTED)
