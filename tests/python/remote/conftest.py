"""Real MinIO and nginx, with packs in them. ../test_remote.py runs the cases in this folder, isolated."""

import base64
import json
from types import SimpleNamespace

import numpy as np
import pytest
import servers
from faulty_proxy import Proxy
from PIL import Image
from remote_support import ODD_NAME, PASSWORD, QUERY, REGION, TOKEN, epoch


@pytest.fixture(scope="session")
def local(tmp_path_factory, make_pack):
    """24 MB of noise in a dozen shards, which is cheap to make and to check."""
    source, random = tmp_path_factory.mktemp("noise"), np.random.default_rng(0)
    for number in range(400):
        path = source / f"class{number % 4}" / f"{number}.ppm"
        path.parent.mkdir(exist_ok=True)
        Image.fromarray(random.integers(0, 256, (random.integers(100, 200), 132, 3), np.uint8)).save(path)
    return make_pack(source, "--shard-size=2MiB")


@pytest.fixture(scope="session")
def shard_bytes(local):
    return sum(file.stat().st_size for file in local.glob("shard-*"))


@pytest.fixture(scope="session")
def expected(local):
    return epoch(local)


@pytest.fixture(scope="session")
def minio(tmp_path_factory, local, pack_path, target_pack):
    port = servers.free_port()
    with servers.minio(tmp_path_factory.mktemp("minio"), port, region=REGION):
        s3 = servers.aws_client("s3", port, REGION)
        for bucket in ("private", "public"):
            s3.create_bucket(Bucket=bucket)
        for name, pack in {"noise": local, "jpegs": pack_path, ODD_NAME: pack_path, "fields": target_pack}.items():
            servers.upload(s3, pack, "private", name)
        servers.upload(s3, pack_path, "public", "jpegs")
        everyone = {"Effect": "Allow", "Principal": "*", "Action": "s3:GetObject", "Resource": "arn:aws:s3:::public/*"}
        s3.put_bucket_policy(Bucket="public", Policy=json.dumps({"Version": "2012-10-17", "Statement": [everyone]}))
        yield SimpleNamespace(port=port, s3=s3)


@pytest.fixture(scope="session")
def nginx(tmp_path_factory, local, pack_path, target_pack):
    folder, port, tls_port = tmp_path_factory.mktemp("nginx"), servers.free_port(), servers.free_port()
    www = folder / "www"
    for name, pack in {"noise": local, "jpegs": pack_path, ODD_NAME: pack_path, "fields": target_pack}.items():
        (www / name).parent.mkdir(exist_ok=True)
        (www / name).symlink_to(pack)
    certificate, key = servers.make_certificate(folder)
    basic = base64.b64encode(f"user:{PASSWORD}".encode()).decode()
    settings = f"""
        listen 127.0.0.1:{tls_port} ssl; ssl_certificate {certificate}; ssl_certificate_key {key};
        location /token/ {{ if ($http_authorization != "Bearer {TOKEN}") {{ return 401; }} alias {www}/; }}
        location /basic/ {{ if ($http_authorization != "Basic {basic}") {{ return 401; }} alias {www}/; }}
        location /query/ {{ if ($args != "{QUERY}") {{ return 403; }} alias {www}/; }}
        location /no-ranges/ {{ max_ranges 0; alias {www}/; }}
        location ~ ^/moved/(.*) {{ return 302 $scheme://$http_host/token/$1; }}
        location ~ ^/to-plain/(.*) {{ return 302 http://127.0.0.1:{port}/$1; }}
        location ~ ^/to-file/(.*) {{ return 302 file://{www}/$1; }}
        location /circle/ {{ return 302 $scheme://$http_host$uri; }}"""
    with servers.nginx(folder, port, settings):
        yield SimpleNamespace(port=port, tls=f"https://127.0.0.1:{tls_port}", certificate=certificate, www=www)


@pytest.fixture
def s3(minio, monkeypatch, tmp_path):
    """A proxy in front of MinIO, which the environment names, with the keys."""
    with Proxy(minio.port) as proxy:
        files = {"AWS_CONFIG_FILE": tmp_path / "config", "AWS_SHARED_CREDENTIALS_FILE": tmp_path / "credentials"}
        for name, value in {**servers.KEYS, "AWS_ENDPOINT_URL": proxy.url, **files}.items():
            monkeypatch.setenv(name, str(value))
        yield proxy


@pytest.fixture
def web(nginx):
    with Proxy(nginx.port) as proxy:
        yield proxy


@pytest.fixture
def no_keys(s3, monkeypatch):
    for name in servers.KEYS:
        monkeypatch.delenv(name)


@pytest.fixture(params=["s3", "http", "https"])
def root(request, monkeypatch, nginx):
    if request.param == "s3":
        request.getfixturevalue("s3")
        return "s3://private"
    monkeypatch.setenv("SSL_CERT_FILE", str(nginx.certificate))
    return nginx.tls if request.param == "https" else f"http://127.0.0.1:{nginx.port}"
