"""S3's keys, profiles, regions and endpoints."""

import datetime
import errno
import hashlib
import itertools
import json
import os
import shutil
import threading
import time
from pathlib import Path

import pytest
import servers
from faulty_proxy import Proxy, answer
from remote_support import FILES, ODD_NAME, REGION, digests, epoch, refusal

import seekless


def temporary_keys(minio):
    role = {"RoleArn": "arn:aws:iam::000000000000:role/any", "RoleSessionName": "test"}
    return servers.aws_client("sts", minio.port, REGION).assume_role(**role)["Credentials"]


def write_credentials(keys):
    names = {"aws_access_key_id": "AccessKeyId", "aws_secret_access_key": "SecretAccessKey"}
    lines = [f"{name} = {keys[key]}\n" for name, key in (names | {"aws_session_token": "SessionToken"}).items()]
    path = Path(os.environ["AWS_SHARED_CREDENTIALS_FILE"])
    path.with_suffix(".new").write_text("[default]\n" + "".join(lines))
    path.with_suffix(".new").replace(path)


def test_the_signature_is_the_one_that_botocore_makes(s3, minio, monkeypatch):
    from botocore.auth import S3SigV4Auth
    from botocore.awsrequest import AWSRequest
    from botocore.credentials import Credentials

    issued = temporary_keys(minio)
    keys = [issued[name] for name in ("AccessKeyId", "SecretAccessKey", "SessionToken")]
    for name, value in zip([*servers.KEYS, "AWS_SESSION_TOKEN"], keys, strict=True):
        monkeypatch.setenv(name, value)
    seekless.Pack(f"s3://private/{ODD_NAME}")
    sent = s3.requests[-1]
    assert sent.line.startswith("GET /private/a%20b/%C3%A9%2B100%25.pack/index-")
    headers = {name: value for name, value in sent.headers.items() if name.startswith("x-amz-")}
    assert headers["x-amz-content-sha256"] == hashlib.sha256().hexdigest()
    request = AWSRequest("GET", s3.url + sent.line.split()[1], headers)
    request.context["timestamp"] = headers["x-amz-date"]
    signer = S3SigV4Auth(Credentials(*keys), "s3", REGION)
    signature = signer.signature(signer.string_to_sign(request, signer.canonical_request(request)), request)
    assert sent.headers["authorization"].endswith(f"Signature={signature}")
    when = datetime.datetime.strptime(headers["x-amz-date"], "%Y%m%dT%H%M%S%z")
    assert abs(when.timestamp() - time.time()) < 300


def test_amazons_address_is_reached_through_the_proxy_of_the_environment(s3, monkeypatch):
    monkeypatch.delenv("AWS_ENDPOINT_URL")
    monkeypatch.setenv("https_proxy", s3.url.replace("//", "//user:secret@"))
    monkeypatch.setenv("AWS_REGION", "eu-west-3")
    monkeypatch.setenv("SEEKLESS_RETRY_SECONDS", "1")
    s3.fault = lambda request: answer(403)  # nothing goes further
    for bucket, host in {"plain": "plain.s3.eu-west-3.amazonaws.com", "a.b": "s3.eu-west-3.amazonaws.com"}.items():
        assert "any proxy" in str(refusal(seekless.IoError, lambda bucket=bucket: seekless.Pack(f"s3://{bucket}/p")))
        assert {request.line for request in s3.take_requests()} == {f"CONNECT {host}:443 HTTP/1.1"}


def test_a_public_bucket_needs_no_keys_and_a_private_one_says_so(s3, no_keys):
    assert len(seekless.Pack("s3://public/jpegs")) == 101
    assert not any("authorization" in request.headers for request in s3.take_requests())
    error = refusal(seekless.IoError, lambda: seekless.Pack("s3://private/jpegs"))
    assert "without keys: botocore found none" in str(error) and error.errno == errno.EACCES


def test_a_profile_gives_the_endpoint_and_keys_through_botocore(s3, no_keys, monkeypatch, tmp_path):
    keys = dict(zip(("AccessKeyId", "SecretAccessKey"), servers.KEYS.values(), strict=True))
    (tmp_path / "keys").write_text(json.dumps({"Version": 1, **keys}))
    (tmp_path / "config").write_text(f"[profile lab]\nendpoint_url={s3.url}\ncredential_process=cat {tmp_path}/keys")
    monkeypatch.delenv("AWS_ENDPOINT_URL")
    monkeypatch.setenv("AWS_PROFILE", "lab")
    assert len(seekless.Pack("s3://private/jpegs")) == 101


def test_the_commands_ask_the_aws_cli_where_there_is_no_botocore(s3, no_keys, run, tmp_path):
    keys = json.dumps(dict(zip(("AccessKeyId", "SecretAccessKey"), servers.KEYS.values(), strict=True)))
    command, environment = [shutil.which("seekless"), "ls", "s3://private/jpegs"], os.environ | {"PATH": str(tmp_path)}
    assert "there is no botocore" in run(*command, env=environment, status=1).stderr
    (tmp_path / "aws").write_text(f"#!/bin/sh\n[ \"$*\" = 'configure export-credentials' ] && echo '{keys}'\n")
    (tmp_path / "aws").chmod(0o755)
    assert "class0/00000.jpg" in run(*command, env=environment).stdout


@pytest.mark.parametrize("refused", [(400, "ExpiredToken"), (403, "InvalidAccessKeyId")])
def test_expired_keys_are_waited_for_and_replaced(s3, no_keys, minio, expected, refused):
    old, new = temporary_keys(minio), temporary_keys(minio)
    write_credentials(old)
    pack, reads = seekless.Pack("s3://private/noise"), itertools.count()
    renewal = threading.Timer(5, write_credentials, [new])

    def expire(request):
        number = next(reads)
        if number == 10:
            renewal.start()
        if number >= 10 and request.headers["x-amz-security-token"] == old["SessionToken"]:
            return answer(*refused)

    s3.fault = expire
    assert epoch(pack) == expected
    served = {request.headers["x-amz-security-token"] for request in s3.requests[-30:] if request.sent_bytes}
    assert new["SessionToken"] in served


def test_a_server_that_comes_back_with_other_keys(s3, local, expected, monkeypatch, tmp_path):
    port, new_keys = servers.free_port(), dict.fromkeys(servers.KEYS, "another-dummy")
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{port}")
    with servers.minio(tmp_path, port):
        client = servers.aws_client("s3", port)
        client.create_bucket(Bucket="private")
        servers.upload(client, local, "private", "noise")
        loader = seekless.Loader("s3://private/noise", **FILES)
    for name, value in new_keys.items():
        monkeypatch.setenv(name, value)
    batches = []
    reading = threading.Thread(target=lambda: batches.extend(loader))
    reading.start()
    with servers.minio(tmp_path, port, new_keys):
        reading.join(120)
    assert digests(batches) == expected and loader.stats()["read_retries"] > 0


KEY_LINES = "".join(f"{name.lower()} = {value}\n" for name, value in servers.KEYS.items())


@pytest.fixture
def amazon(s3, monkeypatch):
    """A proxy that stands for the way to Amazon, and lets nothing through. The environment names no endpoint."""
    with Proxy(s3.port) as proxy:
        proxy.fault = lambda request: answer(403)
        monkeypatch.delenv("AWS_ENDPOINT_URL")
        monkeypatch.setenv("https_proxy", proxy.url)
        monkeypatch.setenv("SEEKLESS_RETRY_SECONDS", "1")
        yield proxy


@pytest.mark.parametrize(
    ("credentials", "config"),
    [
        ("endpoint_url = {url}", None),
        ("", "[default]\ns3 =\n  endpoint_url = {url}"),
        ("", "[default]\nservices = lab\n[services lab]\ns3 =\n  endpoint_url = {url}"),
    ],
)
def test_an_endpoint_is_found_in_either_file(s3, amazon, no_keys, monkeypatch, tmp_path, credentials, config):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("AWS_CONFIG_FILE", "$HOME/config" if config else "~/config")
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", "~/credentials")
    (tmp_path / "credentials").write_text(f"[default]\n{KEY_LINES}{credentials.format(url=s3.url)}")
    if config:
        (tmp_path / "config").write_text(config.format(url=s3.url))
    assert len(seekless.Pack("s3://private/jpegs")) == 101 and not amazon.requests


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ("[profile other]\n", "ProfileNotFound"),
        ("[profile lab]\nendpoint_url = http://127.0.0.1:1\nstray-secret", "ConfigParseError"),
        ("[profile lab]\nservices = misspelt\n[services lab]\ns3 =\n  endpoint_url = http://127.0.0.1:1", "KeyError"),
    ],
)
def test_a_profile_with_a_mistake_does_not_lead_to_amazon(amazon, monkeypatch, tmp_path, config, cause):
    (tmp_path / "config").write_text(config)
    monkeypatch.setenv("AWS_PROFILE", "lab")
    error = str(refusal(seekless.Error, lambda: seekless.Pack("s3://private/jpegs")))
    assert cause in error and "AWS_ENDPOINT_URL" in error and not amazon.requests


def test_without_botocore_only_files_that_name_no_endpoint_lead_to_amazon(s3, amazon, run, tmp_path):
    command, environment = [shutil.which("seekless"), "ls", "s3://private/jpegs"], os.environ | {"PATH": str(tmp_path)}
    (tmp_path / "credentials").write_text(f"[default]\nEndpoint_URL = {s3.url}\n")
    assert "botocore, which reads it, is not installed" in run(*command, env=environment, status=1).stderr
    assert not amazon.requests
    assert "class0/00000.jpg" in run(*command, env=environment | {"AWS_ENDPOINT_URL": s3.url}).stdout
    (tmp_path / "credentials").write_text("[default]\nregion = eu-west-3\n")
    run(*command, env=environment, status=1)
    assert amazon.requests


def test_an_open_pack_does_not_take_the_keys_of_another_endpoint(s3, monkeypatch):
    monkeypatch.setenv("SEEKLESS_RETRY_SECONDS", "1")
    pack = seekless.Pack("s3://private/jpegs")
    monkeypatch.setenv("AWS_ENDPOINT_URL", "http://127.0.0.1:1")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "of-another-service")
    s3.fault = lambda request: answer(400, "ExpiredToken")
    refusal(seekless.IoError, lambda: pack[0])
    assert "of-another-service" not in repr(s3.requests)


@pytest.mark.parametrize(
    ("style", "host"), [("virtual", "s3.localhost"), ("virtual", "127.0.0.1"), ("path", "s3.localhost")]
)
def test_the_profiles_region_and_style_hold_beside_an_endpoint(s3, monkeypatch, tmp_path, style, host):
    import botocore.session

    (tmp_path / "config").write_text(f"[default]\nregion = {REGION}\ns3 =\n  addressing_style = {style}\n")
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://{host}:{s3.port}")
    monkeypatch.setenv("http_proxy", s3.url)  # so that no name is looked up
    assert len(seekless.Pack("s3://private/jpegs")) == 101
    place = {"Bucket": "private", "Key": "jpegs/manifest.json"}
    theirs = botocore.session.Session().create_client("s3").generate_presigned_url("get_object", place)
    assert s3.requests[0].line.split()[1] == theirs.partition("?")[0]
    assert f"/{REGION}/s3/" in s3.requests[0].headers["authorization"]


def test_amazon_is_addressed_by_path_where_the_profile_says_so(amazon, tmp_path):
    (tmp_path / "config").write_text("[default]\nregion = eu-west-3\ns3 =\n  addressing_style = path\n")
    refusal(seekless.IoError, lambda: seekless.Pack("s3://plain/p"))
    assert {request.line for request in amazon.requests} == {"CONNECT s3.eu-west-3.amazonaws.com:443 HTTP/1.1"}
