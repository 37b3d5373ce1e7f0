"""Real MinIO and nginx, for tests and benchmarks. They start only where there is no network but loopback."""

import contextlib
import os
import shutil
import socket
import subprocess
import time
from pathlib import Path

KEYS = {"AWS_ACCESS_KEY_ID": "dummy-key-id", "AWS_SECRET_ACCESS_KEY": "dummy/secret+key"}


def program(name):
    """From where scripts/test installs it, or from PATH. None if it is in neither."""
    cache = os.environ.get("SEEKLESS_CACHE") or Path(
        os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "seekless"
    )
    return shutil.which(name, path=f"{cache}/servers/bin:{os.environ['PATH']}:/usr/sbin")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def clean_environment(folder):
    """The environment without the user's own keys, profiles, proxies and certificates."""
    theirs = ("AWS_", "SEEKLESS_HTTP", "SEEKLESS_RETRY", "SSL_CERT", "CURL_CA", "REQUESTS_CA")
    kept = {name: value for name, value in os.environ.items() if not name.startswith(theirs)}
    return {name: value for name, value in kept.items() if not name.lower().endswith("_proxy")} | {
        "AWS_EC2_METADATA_DISABLED": "true",
        "AWS_CONFIG_FILE": f"{folder}/aws-config",
        "AWS_SHARED_CREDENTIALS_FILE": f"{folder}/aws-credentials",
    }


@contextlib.contextmanager
def _running(command, port, log, **variables):
    assert [name for _, name in socket.if_nameindex() if _is_up(name)] == ["lo"], "run this through jobs.ISOLATED"
    with log.open("wb") as output:
        process = subprocess.Popen(command, stdout=output, stderr=output, env=os.environ | variables)
    try:
        deadline = time.monotonic() + 60
        while not _answers(port):
            assert process.poll() is None and time.monotonic() < deadline, log.read_text()
            time.sleep(0.05)
        yield
    finally:
        process.kill()
        process.wait()


def _is_up(interface):
    """Some kernels give every namespace a few tunnel devices, which are down."""
    ip = shutil.which("ip", path=f"{os.environ['PATH']}:/usr/sbin:/sbin")
    return bool(subprocess.run([ip, "link", "show", "dev", interface, "up"], capture_output=True, check=True).stdout)


def _answers(port):
    """Until it is ready, MinIO says 503."""
    with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port), timeout=5) as connection:
        connection.sendall(b"GET /minio/health/cluster HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n")
        return connection.recv(12)[9:] in (b"200", b"404")
    return False


def minio(folder, port, keys=KEYS, region="us-east-1"):
    """A context manager."""
    folder.mkdir(exist_ok=True)
    command = [program("minio"), "server", "--quiet", "--address", f"127.0.0.1:{port}", folder / "data"]
    settings = {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off", "MINIO_SITE_REGION": region, "HOME": str(folder)}
    settings["MINIO_DOMAIN"] = "s3.localhost"  # so that BUCKET.s3.localhost names a bucket
    user = {"MINIO_ROOT_USER": keys["AWS_ACCESS_KEY_ID"], "MINIO_ROOT_PASSWORD": keys["AWS_SECRET_ACCESS_KEY"]}
    return _running(command, port, folder / "log", **settings, **user)


def aws_client(service, port, region="us-east-1"):
    import botocore.session

    keys = {name.lower(): value for name, value in KEYS.items()}
    return botocore.session.Session().create_client(service, region, endpoint_url=f"http://127.0.0.1:{port}", **keys)


def upload(s3, folder, bucket, prefix):
    for file in folder.iterdir():
        s3.put_object(Bucket=bucket, Key=f"{prefix}/{file.name}", Body=file.read_bytes())


def nginx(folder, port, settings=""):
    """A context manager that serves `folder`/www. `settings` go into the server's block."""
    kinds = ("client_body", "proxy", "fastcgi", "uwsgi", "scgi")
    (folder / "nginx.conf").write_text(f"""
        daemon off; master_process off; user root; pid {folder}/pid; error_log stderr;
        events {{}}
        http {{
            access_log off; sendfile on; {" ".join(f"{kind}_temp_path {folder}/{kind};" for kind in kinds)}
            server {{ listen 127.0.0.1:{port}; root {folder}/www; {settings} }}
        }}""")
    return _running([program("nginx"), "-e", "stderr", "-p", folder, "-c", folder / "nginx.conf"], port, folder / "log")


def make_certificate(folder):
    """For 127.0.0.1, signed by itself. Returns its file and its key's."""
    files = folder / "certificate.pem", folder / "key.pem"
    options = "-x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 -subj /CN=test"
    command = [program("openssl"), "req", *options.split(), "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run([*command, "-out", files[0], "-keyout", files[1]], check=True, capture_output=True)
    return files
