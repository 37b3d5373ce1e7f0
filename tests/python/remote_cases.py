"""Packs in real MinIO and nginx, against the same packs in a folder. test_remote.py runs this file, isolated."""

import base64
import contextlib
import datetime
import errno
import hashlib
import itertools
import json
import multiprocessing
import os
import pickle
import shutil
import signal
import subprocess
import sys
import threading
import time
import traceback
from pathlib import Path
from types import SimpleNamespace

import jobs
import numpy as np
import pytest
import servers
from faulty_proxy import FAULTS, Proxy, answer
from PIL import Image

import seekless
from seekless import transforms as T

REGION = "eu-north-1"  # not the default, so every test has to learn it
ODD_NAME = "a b/é+100%.pack"
TOKEN, QUERY, PASSWORD = "token-secret", "sig=query-secret", "password-secret"
FILES = {"batch_size": 32, "decode": False, "shuffle": True, "with_ids": True, "threads": 2}


def digests(batches):
    return [hashlib.sha256(pickle.dumps(batch)).hexdigest() for batch in batches]


def epoch(pack, **options):
    with contextlib.closing(seekless.Loader(pack, **FILES | options)) as loader:
        return digests(loader)


def size_of(folder):
    """Whichever is more of the files' lengths and the space that they take."""
    files = [file.stat() for file in folder.rglob("*")]
    return max(sum(file.st_size for file in files), sum(file.st_blocks * 512 for file in files))


def refusal(kind, action):
    with pytest.raises(kind) as caught:
        action()
    assert "secret" not in "".join(traceback.format_exception_only(caught.value))
    return caught.value


def in_forks(*works):
    """Runs each in a child of its own, all at once, and returns their results."""
    context = multiprocessing.get_context("fork")
    results = context.Queue()
    children = [context.Process(target=lambda n=n: results.put((n, works[n]()))) for n in range(len(works))]
    for child in children:
        child.start()
    found = dict(results.get(timeout=60) for _ in children)
    for child in children:
        child.join()
    return [found[n] for n in range(len(works))]


@pytest.fixture(scope="module")
def local(tmp_path_factory, make_pack):
    """24 MB of noise in a dozen shards, which is cheap to make and to check."""
    source, random = tmp_path_factory.mktemp("noise"), np.random.default_rng(0)
    for number in range(400):
        path = source / f"class{number % 4}" / f"{number}.ppm"
        path.parent.mkdir(exist_ok=True)
        Image.fromarray(random.integers(0, 256, (random.integers(100, 200), 132, 3), np.uint8)).save(path)
    return make_pack(source, "--shard-size=2MiB")


@pytest.fixture(scope="module")
def shard_bytes(local):
    return sum(file.stat().st_size for file in local.glob("shard-*"))


@pytest.fixture(scope="module")
def expected(local):
    return epoch(local)


@pytest.fixture(scope="module")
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


@pytest.fixture(scope="module")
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


def temporary_keys(minio):
    role = {"RoleArn": "arn:aws:iam::000000000000:role/any", "RoleSessionName": "test"}
    return servers.aws_client("sts", minio.port, REGION).assume_role(**role)["Credentials"]


def write_credentials(keys):
    names = {"aws_access_key_id": "AccessKeyId", "aws_secret_access_key": "SecretAccessKey"}
    lines = [f"{name} = {keys[key]}\n" for name, key in (names | {"aws_session_token": "SessionToken"}).items()]
    path = Path(os.environ["AWS_SHARED_CREDENTIALS_FILE"])
    path.with_suffix(".new").write_text("[default]\n" + "".join(lines))
    path.with_suffix(".new").replace(path)


# ---- The same batches


def test_batches_equal_the_folders(root, local, pack_path, target_pack):
    crop = {"transform": [T.RandomResizedCrop(24), T.RandomHorizontalFlip()], "decode": True}
    for there, here, options in [
        ("noise", local, {"rank": 1, "world_size": 3}),
        ("noise", local, {"indices": range(0, 400, 7), "shuffle": False}),
        ("noise", local, {"classes": ["class2"], "repeats": 2}),
        (ODD_NAME.replace("%", "%" if root.startswith("s3") else "%25"), pack_path, crop),
        ("fields", target_pack, crop | {"target": list(seekless.Pack(target_pack).fields)}),
    ]:
        assert epoch(f"{root}/{there}", **options) == epoch(here, **options) != []
    assert epoch([f"{root}/jpegs", local, f"{root}/noise/"], **crop) == epoch([pack_path, local, local], **crop)


def test_a_state_goes_between_the_folder_and_the_url(s3, local, expected):
    first = seekless.Loader(local, **FILES)
    start = digests(itertools.islice(first, 5))
    second = seekless.Loader("s3://private/noise", **FILES)
    second.load_state_dict(first.state_dict())
    middle = digests(itertools.islice(second, 3))
    first.load_state_dict(second.state_dict())
    assert start + middle + digests(first) == expected


def test_a_fork_shares_no_connection_with_a_parent_that_is_reading(root, expected):
    loader = seekless.Loader(f"{root}/noise", **FILES)
    batches = iter(loader)
    start = digests([next(batches)])

    def again():
        loader.set_epoch(0)
        return digests(loader)

    assert in_forks(again, again) == [expected] * 2
    assert start + digests(batches) == expected


def test_random_access_and_copies_keep_the_url(s3, pack_path, tmp_path):
    url, here = f"s3://private/{ODD_NAME}", seekless.Pack(pack_path)
    for pack in (seekless.Pack(url), seekless.Pack(Path(url)), seekless.Pack(url + "/", cache_dir=tmp_path)):
        copy = pickle.loads(pickle.dumps(pack))
        assert pack.path == copy.path == url and repr(url) in repr(copy)
        assert copy.paths == here.paths and copy[7] == here[7] and (copy.decode(9) == here.decode(9)).all()
    loader = pickle.loads(pickle.dumps(seekless.Loader(url, **FILES)))
    assert digests(loader) == epoch(pack_path) and loader.pack.path == url and repr(url) in repr(loader)


def test_an_epoch_fetches_the_pack_once_over_all_ranks(s3, local, shard_bytes):
    assert len(list(local.glob("shard-*"))) > 10
    pack = seekless.Pack("s3://private/noise")
    assert len(s3.take_requests()) == 5  # one is for the region
    counted = 0
    for rank in range(4):
        loader = seekless.Loader(pack, **FILES, rank=rank, world_size=4)
        list(loader)
        counted += loader.stats()["network_bytes"]
        loader.close()
    assert 0.98 * shard_bytes < counted <= s3.take_shard_bytes() <= 1.03 * shard_bytes


def test_requests_overlap_and_the_verdict_names_the_network(web):
    together = threading.Barrier(16, timeout=30)
    arrivals = itertools.count()

    def hold_the_first_sixteen(request):
        if request.is_for_shard and next(arrivals) < together.parties:
            together.wait()

    web.fault, web.bytes_per_second = hold_the_first_sixteen, 1e6
    loader = seekless.Loader(f"{web.url}/noise", **FILES | {"window_bytes": 2 << 20})
    list(loader)
    assert not together.broken and next(arrivals) > together.parties
    assert (loader.stats()["verdict"], loader.stats()["io_mode"]) == ("network-bound", "network")


def test_image_folder_and_data_loader(s3, local, tmp_path):
    import torch
    from torchvision import transforms

    from seekless.torch import DataLoader, ImageFolder

    transform = transforms.Compose([transforms.RandomCrop(16), transforms.PILToTensor()])

    def read(dataset, kind=DataLoader, **options):
        torch.manual_seed(0)
        return [(images.tolist(), labels.tolist()) for images, labels in kind(dataset, 50, **options)]

    url = "s3://private/noise"
    here, there = ImageFolder(local, transform), pickle.loads(pickle.dumps(ImageFolder(Path(url), transform)))
    assert there.root == url and there.samples[0] == (f"{url}/class0/0.ppm", 0)
    assert read(there, shuffle=True) == read(here, shuffle=True)
    assert read(there + there, shuffle=True) == read(here + here, shuffle=True)
    few = {"kind": torch.utils.data.DataLoader, "sampler": range(60), "num_workers": 2}
    assert read(there, **few) == read(here, **few)
    with pytest.warns(UserWarning, match="s3://private/noise is on a server.*cache_dir"):
        s3.take_requests()
        assert read(there) == read(here)
    assert len(s3.take_requests()) < 40  # sorted, and not one for each of 400 samples
    assert read(ImageFolder(url, transform, cache_dir=tmp_path / "cache")) == read(here)
    assert len(s3.take_requests()) < 40


def test_the_commands(s3, run, local, pack_path, tmp_path, image_folder):
    url = "s3://private/jpegs"
    for command in (["info", "--json"], ["ls"]):
        assert run("seekless", *command, url).stdout == run("seekless", *command, pack_path).stdout
    run("seekless", "extract", url, tmp_path / "files")
    run("diff", "-r", tmp_path / "files", image_folder)
    run("seekless", "preview", url, tmp_path / "sheet.png")
    assert Image.open(tmp_path / "sheet.png").width > 224
    for there, here in ((url, pack_path), (f"{url}/shard-00000.bin", pack_path / "shard-00000.bin")):
        reports = [json.loads(run("verify-shards", "--json", "--deep", pack).stdout) for pack in (there, here)]
        assert reports[0] | {"path": 0, "seconds": 0} == reports[1] | {"path": 0, "seconds": 0}
    for command in (["verify-shards", "--repair", url], ["pack-imagenet", image_folder, url]):
        assert "rclone copy" in run(*command, status=2).stderr

    bench = ["seekless", "bench", url, "--seconds=0.1", "--cache-dir", tmp_path / "cache", "--cache-dir-size=1GB"]
    result = json.loads(run(*bench, "--json").stdout)
    assert result["cache_dir_hit_bytes"] == result["bytes_read"] > 0 == result["network_bytes"]
    assert "\nNetwork " in (text := run(*bench).stdout) and "\nCache " in text


def test_the_example_under_torchrun(s3, run, tmp_path, shard_bytes):
    arguments = ["s3://private/noise", "--cache-dir", tmp_path / "cache", "--epochs=2", "--size=16"]
    launch = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1"]
    said = run(*launch, jobs.EXAMPLES / "read_remote.py", *arguments, env=jobs.environment()).stdout.splitlines()
    assert [line.split(",")[0] for line in said] == ["epoch 0: 400 images", "epoch 1: 400 images"]
    assert " 0.0 MB from the network" in said[1] and s3.take_shard_bytes() <= 1.03 * shard_bytes


# ---- Keys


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


# ---- Faults


def test_faults_of_every_kind_change_no_batch(s3, expected, monkeypatch):
    monkeypatch.setenv("SEEKLESS_RETRY_SECONDS", "8")  # which makes two seconds a stall
    requests, faults = itertools.count(1), itertools.cycle(FAULTS)
    s3.fault = lambda request: None if next(requests) % 4 else next(faults)
    loader = seekless.Loader("s3://private/noise", **FILES)
    assert digests(loader) == expected
    assert {request.fault for request in s3.requests} == {None, *FAULTS}
    assert loader.stats()["read_retries"] >= 5 and loader.stats()["replaced"] == 0


def test_a_cut_body_goes_on_from_the_byte_reached(web, expected, shard_bytes):
    pack, cut = seekless.Pack(f"{web.url}/noise"), set()

    def cut_each_range_once(request):
        end = request.line + request.headers["range"].partition("-")[2]
        return None if end in cut else cut.add(end) or "cut"

    web.fault = cut_each_range_once
    assert epoch(pack) == expected
    assert len(cut) > 20 and web.take_shard_bytes() <= 1.03 * shard_bytes


def test_retries_back_off_and_end(web, monkeypatch):
    monkeypatch.setenv("SEEKLESS_RETRY_SECONDS", "1")
    loader = seekless.Loader(f"{web.url}/noise", **FILES, indices=[3], on_damage="replace")
    web.take_requests()
    web.fault = lambda request: answer(503, "SlowDown")
    error = refusal(seekless.IoError, lambda: list(loader))
    assert "/noise/shard-" in str(error) and "503 SlowDown" in str(error) and error.errno == errno.ETIMEDOUT
    assert 3 <= len(web.requests) <= 9


def test_a_server_that_ignores_ranges_gives_the_same_batches_and_a_warning(web, local):
    options = {"window_bytes": 1 << 20, "rank": 0, "world_size": 4}
    with pytest.warns(RuntimeWarning, match="ignores Range"):
        assert epoch(f"{web.url}/no-ranges/noise", **options) == epoch(local, **options)


def test_bytes_that_are_spoilt_on_the_way_are_not_damage(web, run, pack_path, image_folder, tmp_path):
    def spoil_first_read_of_each_file():
        seen = set()
        web.fault = lambda request: (
            None
            if request.headers["range"] == "bytes=0-0" or request.line in seen
            else seen.add(request.line) or "flip"
        )

    url = f"{web.url}/jpegs"
    for use in (
        lambda: run("verify-shards", url, "--source", image_folder),
        lambda: run("seekless", "extract", url, tmp_path),
        lambda: pytest.fail("differs") if list(seekless.Pack(url)) != list(seekless.Pack(pack_path)) else None,
    ):
        spoil_first_read_of_each_file()
        use()
        assert any(request.fault and request.is_for_shard for request in web.take_requests())
    run("diff", "-r", tmp_path, image_folder)


def test_damage_is_named_and_a_replaced_pack_is_not_damage(web, nginx, run, pack_copy, local):
    link, url = nginx.www / "changing", f"{web.url}/changing"
    link.symlink_to(pack_copy)
    pack, shard = seekless.Pack(url), pack_copy / "shard-00000.bin"
    data = bytearray(shard.read_bytes())
    data[len(data) // 2] ^= 1
    shard.write_bytes(data)
    error = refusal(seekless.CorruptDataError, lambda: epoch(pack))
    assert f"{url}/shard-00000.bin" in str(error)
    problems = json.loads(run("verify-shards", "--json", url, status=1).stdout)["problems"]
    assert [problem["id"] for problem in problems] == [error.sample]
    shard.unlink()
    assert "no such file" in str(refusal(seekless.CorruptDataError, lambda: epoch(pack)))

    link.unlink()
    link.symlink_to(local)
    error = refusal(seekless.Error, lambda: epoch(pack, on_damage="replace"))
    assert type(error) is seekless.Error and "was replaced while it was open" in str(error)


@pytest.mark.parametrize(
    ("stalls", "code"),
    [("manifest", "Pack(url)"), ("shard-", "Pack(url)[0]"), ("shard-", "list(Loader(url, decode=False))")],
)
def test_ctrl_c_ends_a_stalled_read(web, stalls, code):
    stalled = threading.Event()
    web.fault = lambda request: stalled.set() or "stall" if stalls in request.line else None
    script = (
        f"import signal; signal.signal(2, signal.default_int_handler); from seekless import *; url = '{web.url}/noise'"
    )
    with subprocess.Popen([sys.executable, "-c", f"{script}; {code}"], stderr=subprocess.PIPE, text=True) as process:
        try:
            assert stalled.wait(60)
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=30)[1].endswith("KeyboardInterrupt\n")  # it would retry for minutes
        finally:
            process.kill()


def test_a_closed_loader_leaves_no_thread_retrying(web):
    def reading_threads():
        names = []
        for thread in Path("/proc/self/task").iterdir():
            with contextlib.suppress(OSError):
                names.append((thread / "comm").read_text())
        return names.count("seekless-read\n")

    before, loader = reading_threads(), seekless.Loader(f"{web.url}/noise", **FILES)
    stalled = threading.Event()
    web.fault = lambda request: stalled.set() or "stall"
    loader._reader().start()
    assert stalled.wait(60) and reading_threads() > before
    loader.close()
    deadline = time.monotonic() + 30
    while reading_threads() > before:
        assert time.monotonic() < deadline
        time.sleep(0.05)


# ---- The cache folder


def test_half_a_cache_halves_the_fetches(s3, local, shard_bytes, tmp_path):
    loader = seekless.Loader("s3://private/noise", **FILES, cache_dir=tmp_path / "c", cache_dir_bytes=shard_bytes // 2)
    here = seekless.Loader(local, **FILES)
    for number in range(3):
        assert digests(loader) == digests(here)
        fetched, stats = s3.take_shard_bytes(), loader.stats()
        assert size_of(tmp_path / "c") <= shard_bytes // 2
        assert number == 0 or (fetched <= 0.55 * shard_bytes and stats["cache_dir_hit_bytes"] >= 0.45 * shard_bytes)


def test_eight_ranks_fill_one_cache_that_then_serves_any_address(s3, web, run, local, shard_bytes, tmp_path):
    ranks = [{"rank": rank, "world_size": 8, "cache_dir": tmp_path / "c"} for rank in range(8)]
    found = in_forks(*(lambda rank=rank: epoch("s3://private/noise", **rank) for rank in ranks))
    assert found == [epoch(local, **rank | {"cache_dir": None}) for rank in ranks]
    assert s3.take_shard_bytes() <= 1.03 * shard_bytes and size_of(tmp_path / "c") <= 1.02 * shard_bytes

    script = "import seekless, sys; print(sum(len(b[1]) for b in seekless.Loader(sys.argv[1], 8, shuffle=True, seed=5, "
    script += "decode=False, cache_dir=sys.argv[2])))"
    assert run(sys.executable, "-c", script, f"{web.url}/noise", tmp_path / "c").stdout == "400\n"
    assert web.requests and not any(request.is_for_shard for request in web.requests)


def test_eight_ranks_stay_within_the_limit(web, local, expected, shard_bytes, tmp_path):
    cache = {"cache_dir": tmp_path, "cache_dir_bytes": shard_bytes // 3}
    in_forks(*(lambda seed=seed: epoch(f"{web.url}/noise", seed=seed, **cache) for seed in range(8)))
    assert 0.95 * (shard_bytes // 3) < size_of(tmp_path) <= shard_bytes // 3
    assert epoch(f"{web.url}/noise", **cache) == expected


def test_a_full_disk_and_a_kill_cost_only_speed(web, run, expected, tmp_path):
    url = f"{web.url}/noise"
    run("mount", "-t", "tmpfs", "-o", "size=5m", "none", tmp_path)
    try:
        for cache in ("first", "first", "second"):
            assert epoch(url, cache_dir=tmp_path / cache, cache_dir_bytes=1 << 30) == expected
        assert shutil.disk_usage(tmp_path).free == 0
    finally:
        run("umount", "--lazy", tmp_path)

    child = multiprocessing.get_context("fork").Process(target=lambda: epoch(url, cache_dir=tmp_path))
    arrivals = itertools.count()
    web.fault = lambda request: "stall" if next(arrivals) > 20 else None
    child.start()
    deadline = time.monotonic() + 60
    while len(list(tmp_path.glob("*/*"))) < 3 and time.monotonic() < deadline:
        time.sleep(0.001)
    child.kill()
    child.join()
    web.fault = lambda request: None
    assert child.exitcode == -signal.SIGKILL and epoch(url, cache_dir=tmp_path) == expected
    web.take_requests()
    assert epoch(url, cache_dir=tmp_path) == expected and web.take_shard_bytes() == 0
