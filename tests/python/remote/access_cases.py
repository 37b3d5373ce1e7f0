"""Reaching a server: addresses, keys, tokens and certificates."""

import datetime
import errno
import hashlib
import itertools
import json
import os
import pickle
import shutil
import sys
import threading
import time
from pathlib import Path

import pytest
import servers
from faulty_proxy import answer
from remote_support import FILES, ODD_NAME, PASSWORD, QUERY, REGION, TOKEN, digests, epoch, refusal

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


def test_expired_keys_are_waited_for_and_replaced(s3, no_keys, minio, expected):
    old, new = temporary_keys(minio), temporary_keys(minio)
    write_credentials(old)
    pack, reads = seekless.Pack("s3://private/noise"), itertools.count()
    renewal = threading.Timer(1.5, write_credentials, [new])

    def expire(request):
        number = next(reads)
        if number == 10:
            renewal.start()
        if number >= 10 and request.headers["x-amz-security-token"] == old["SessionToken"]:
            return answer(400, "ExpiredToken")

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


def test_a_wrong_name_and_a_refused_key_fail_at_once_and_say_which(s3, web, monkeypatch):
    def fails(url, words, code, most_requests=3):
        error = refusal(seekless.IoError, lambda: seekless.Pack(url))
        assert url in str(error) and words in str(error) and error.errno == code
        assert len(s3.take_requests() + web.take_requests()) <= most_requests

    fails("s3://private/misspelt", "no such pack", errno.ENOENT)
    fails("s3://misspelt/noise", "no such bucket", errno.ENXIO)
    fails(f"{web.url}/misspelt", "no such pack", errno.ENOENT)
    fails(f"{web.url}/token/noise", "refused (401) a request without a token", errno.EACCES)
    fails(f"http://127.0.0.1:{servers.free_port()}/noise", "Check the address", errno.EHOSTUNREACH)
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong-secret")
    fails("s3://private/noise", "(403 SignatureDoesNotMatch) the keys from the environment", errno.EACCES)
    s3.fault = lambda request: answer(400, "ExpiredToken")
    fails("s3://private/noise", "refused (400 ExpiredToken)", errno.EACCES)


@pytest.mark.parametrize("place", ["token", "token file", "query", "basic"])
def test_a_web_servers_secrets_are_sent_and_never_kept(web, place, monkeypatch, tmp_path, pack_path):
    (tmp_path / "token").write_text(TOKEN + "\n")
    (tmp_path / ".netrc").write_text(f"machine 127.0.0.1 login user password {PASSWORD}\n")
    variable = {
        "token": ("SEEKLESS_HTTP_TOKEN", TOKEN),
        "token file": ("SEEKLESS_HTTP_TOKEN_FILE", str(tmp_path / "token")),
        "query": ("SEEKLESS_HTTP_QUERY", QUERY),
        "basic": ("HOME", str(tmp_path)),
    }
    monkeypatch.setenv(*variable[place])
    loader = seekless.Loader(f"{web.url}/{place.split()[0]}/jpegs", **FILES, cache_dir=tmp_path / "cache")
    assert digests(loader) == epoch(pack_path)
    kept = [str(path).encode() + (path.read_bytes() if path.is_file() else b"") for path in tmp_path.glob("cache/**/*")]
    kept += [pickle.dumps(loader), repr([loader, loader.pack, loader.state_dict(), loader.stats()]).encode()]
    assert not any(secret.encode() in text for text in kept for secret in (TOKEN, QUERY, PASSWORD))


@pytest.mark.parametrize(
    "url",
    [
        "s3://key:secret@private/p",
        "s3://key:se/secret@private/p",
        "https://u:secret@127.0.0.1/p",
        "http://[::1]/?secret",
    ],
)
def test_a_url_with_a_secret_is_refused_without_repeating_it(run, url):
    assert "password or a query" in str(refusal(seekless.UsageError, lambda: seekless.Loader(url)))
    for command in (["verify-shards"], ["seekless", "info"]):
        assert "secret" not in run(*command, url, status=2).stderr


def test_another_kind_of_url_is_refused_and_a_folder_that_looks_like_one_is_read(s3, pack_path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(seekless.UsageError, match=r"gs://\.\.\. is a kind of URL.*AWS_ENDPOINT_URL"):
        seekless.Pack("gs://bucket/train.pack")
    (tmp_path / "s3:").mkdir()
    (tmp_path / "s3:" / "pack").symlink_to(pack_path)
    assert seekless.Pack("s3:/pack").path == tmp_path / "s3:" / "pack"


def test_a_token_follows_a_redirect_only_on_its_own_host(web, s3, minio, monkeypatch, pack_path):
    monkeypatch.setenv("SEEKLESS_HTTP_TOKEN", TOKEN)
    assert epoch(f"{web.url}/moved/jpegs") == epoch(pack_path)

    signer = servers.aws_client("s3", s3.port, REGION)

    def to_signed_address(request):
        place = {"Bucket": "private", "Key": request.line.split()[1][1:]}
        return answer(307, headers=f"Location: {signer.generate_presigned_url('get_object', place)}\r\n")

    web.fault = to_signed_address
    assert epoch(f"{web.url}/jpegs") == epoch(pack_path)
    assert s3.requests and not any(TOKEN in repr(request) for request in s3.requests)
    s3.fault = lambda request: answer(403)
    assert "Signature" not in str(refusal(seekless.IoError, lambda: seekless.Pack(f"{web.url}/jpegs")))


def test_certificates_are_checked_and_redirects_stay_safe(nginx, monkeypatch):
    assert "SSL_CERT_FILE" in str(refusal(seekless.IoError, lambda: seekless.Pack(f"{nginx.tls}/jpegs")))
    monkeypatch.setenv("SSL_CERT_FILE", str(nginx.certificate))
    for url, words in {
        nginx.tls.replace("127.0.0.1", "localhost"): "localhost'",
        f"{nginx.tls}/to-plain": "less safe",
        f"{nginx.tls}/to-file": "less safe",
        f"{nginx.tls}/circle": "in a circle",
    }.items():
        assert words in str(refusal(seekless.IoError, lambda url=url: seekless.Pack(f"{url}/jpegs")))


def test_only_a_url_loads_libcurl(web, run, pack_path):
    script = "import seekless, sys; seekless.Pack(sys.argv[1])[0]; print('libcurl' in open('/proc/self/maps').read())"
    assert [run(sys.executable, "-c", script, pack).stdout for pack in (pack_path, f"{web.url}/jpegs")] == [
        "False\n",
        "True\n",
    ]
    without = os.environ | {"SEEKLESS_LIBCURL": "/absent/libcurl.so"}
    assert "needs libcurl. Install" in run("seekless", "ls", f"{web.url}/jpegs", env=without, status=1).stderr
