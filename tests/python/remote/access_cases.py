"""Reaching a server: addresses, tokens, redirects and certificates."""

import errno
import os
import pickle
import sys
import threading

import pytest
import servers
from faulty_proxy import Proxy, answer
from remote_support import FILES, PASSWORD, QUERY, REGION, TOKEN, digests, epoch, refusal

import seekless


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
    monkeypatch.setenv("SEEKLESS_HTTP_HOSTS", web.url)
    loader = seekless.Loader(f"{web.url}/{place.split()[0]}/jpegs", **FILES, cache_dir=tmp_path / "cache")
    assert digests(loader) == epoch(pack_path)
    kept = [str(path).encode() + (path.read_bytes() if path.is_file() else b"") for path in tmp_path.glob("cache/**/*")]
    kept += [pickle.dumps(loader), repr([loader, loader.pack, loader.state_dict(), loader.stats()]).encode()]
    assert not any(secret.encode() in text for text in kept for secret in (TOKEN, QUERY, PASSWORD))


@pytest.mark.parametrize("variable", ["SEEKLESS_HTTP_TOKEN", "SEEKLESS_HTTP_TOKEN_FILE", "SEEKLESS_HTTP_QUERY"])
def test_a_secret_goes_only_to_the_listed_origins(web, nginx, monkeypatch, tmp_path, variable):
    (tmp_path / "token").write_text(TOKEN)
    values = {"TOKEN": TOKEN, "FILE": str(tmp_path / "token"), "QUERY": QUERY}
    monkeypatch.setenv(variable, values[variable.rpartition("_")[2]])
    private = f"{web.url}/{'query' if 'QUERY' in variable else 'token'}/jpegs"
    error = str(refusal(seekless.UsageError, lambda: seekless.Pack(private)))
    assert f"{variable} is set" in error and f"SEEKLESS_HTTP_HOSTS={web.url}" in error
    for mistake in (f"{web.url}/secret", "*.secret", "s3://secret", "https://user:secret@host"):
        monkeypatch.setenv("SEEKLESS_HTTP_HOSTS", f"{web.url},{mistake}")
        assert "must list origins" in str(refusal(seekless.UsageError, lambda: seekless.Pack(private)))
    assert not web.requests

    with Proxy(nginx.port) as public:
        near_misses = f"127.0.0.1:{public.port}, http://127.0.0.1 {public.url[:-1]},http://localhost:{public.port}"
        monkeypatch.setenv("SEEKLESS_HTTP_HOSTS", f"{near_misses},{web.url.upper()}/")
        assert epoch([private, f"{public.url}/noise"])
        error = str(refusal(seekless.IoError, lambda: seekless.Pack(private.replace(web.url, public.url))))
        assert f"list {public.url} in SEEKLESS_HTTP_HOSTS" in error and "secret" not in repr(public.requests)


def test_a_default_port_need_not_be_listed(web, monkeypatch):
    monkeypatch.setenv("http_proxy", web.url)
    monkeypatch.setenv("SEEKLESS_HTTP_TOKEN", TOKEN)
    for listed, written in [("localhost:80", "LocalHost"), ("localhost", "localhost:80")]:
        monkeypatch.setenv("SEEKLESS_HTTP_HOSTS", f"http://{listed}")
        assert len(seekless.Pack(f"http://{written}/token/jpegs")) == 101


def test_a_token_that_expires_in_mid_run_is_waited_for(web, expected, monkeypatch, tmp_path):
    (tmp_path / "token").write_text("old")
    (tmp_path / "new").write_text("new")
    monkeypatch.setenv("SEEKLESS_HTTP_TOKEN_FILE", str(tmp_path / "token"))
    monkeypatch.setenv("SEEKLESS_HTTP_HOSTS", web.url)
    pack = seekless.Pack(f"{web.url}/noise")
    web.fault = lambda request: answer(401) if request.headers["authorization"] == "Bearer old" else None
    threading.Timer(5, (tmp_path / "new").replace, [tmp_path / "token"]).start()  # later than other refusals count
    assert epoch(pack) == expected


def test_a_redirects_target_is_used_until_it_is_refused(web, nginx, expected, monkeypatch):
    monkeypatch.setenv("SEEKLESS_HTTP_TOKEN", TOKEN)
    monkeypatch.setenv("SEEKLESS_HTTP_HOSTS", web.url)
    with Proxy(nginx.port) as storage:
        signature = "first"
        web.fault = lambda request: answer(302, "", f"Location: {storage.url}{request.line.split()[1]}?{signature}\r\n")
        storage.fault = lambda request: None if signature in request.line else answer(403)
        pack = seekless.Pack(f"{web.url}/noise")
        assert epoch(pack) == expected and web.take_requests()
        assert epoch(pack) == expected and not web.requests
        signature = "second"
        assert epoch(pack) == expected and web.take_requests()
        assert epoch(pack) == expected and not web.requests
        assert TOKEN not in repr(storage.requests)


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
    monkeypatch.setenv("SEEKLESS_HTTP_HOSTS", web.url)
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
