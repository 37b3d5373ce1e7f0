"""Stands in front of an HTTP server on loopback. It counts, and adds latency, a rate limit and faults."""

import contextlib
import fcntl
import os
import socket
import struct
import threading
import time
from dataclasses import dataclass

PIECE_BYTES = 1 << 20


@dataclass
class Request:
    line: str
    headers: dict[str, str]  # by names in lower case
    sent_bytes: int = 0  # of the answer's body
    fault: str | bytes | None = None

    @property
    def is_for_shard(self):
        return "/shard-" in self.line


def answer(status, code="", headers=""):
    """A fault: the proxy answers by itself, as S3 would. Like Amazon's, its error repeats a secret."""
    body = f"<Error><Code>{code}</Code><Token-0>echoed-secret</Token-0></Error>" if code else ""
    return f"HTTP/1.1 {status} No\r\n{headers}Content-Length: {len(body)}\r\n\r\n{body}".encode()


def page(text, states_length=True):
    """A fault: the proxy complains, but with the status of a success."""
    if states_length:
        return f"HTTP/1.1 200 OK\r\nContent-Length: {len(text)}\r\n\r\n{text}".encode()
    return f"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n{len(text):x}\r\n{text}\r\n0\r\n\r\n".encode()


FAULTS = [*map(answer, (408, 429, 500)), answer(503, "SlowDown"), "reset", "cut", "flip", "stall"]


class Proxy:
    """A context manager. `fault(request)` gives None, an `answer`, or one of these:

    reset: no answer; cut: half a body; stall: half a body and then silence; flip: a wrong byte in the middle;
    trickle: ten bytes a second; whole: the Range header is dropped.
    """

    def __init__(self, upstream_port, latency=0.0, bytes_per_second=float("inf")):
        self.upstream_port, self.latency, self.bytes_per_second = upstream_port, latency, bytes_per_second
        self.fault = lambda request: None
        self.requests = []
        self._listener = socket.create_server(("127.0.0.1", 0), backlog=512)
        self.port = self._listener.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"

    def __enter__(self):
        threading.Thread(target=self._accept, daemon=True).start()
        return self

    def __exit__(self, *_):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def take_requests(self):
        requests, self.requests = self.requests, []
        return requests

    def take_shard_bytes(self):
        return sum(request.sent_bytes for request in self.take_requests() if request.is_for_shard)

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=self._listener.accept()[:1], daemon=True).start()

    def _serve(self, client):
        pipe = os.pipe()
        with contextlib.suppress(PermissionError):  # a user may have only so much in pipes
            fcntl.fcntl(pipe[0], fcntl.F_SETPIPE_SZ, PIECE_BYTES)
        with (
            contextlib.suppress(OSError),
            client,
            socket.create_connection(("127.0.0.1", self.upstream_port)) as server,
        ):
            client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while self._relay(client, server, pipe):
                pass
        for end in pipe:
            os.close(end)

    def _relay(self, client, server, pipe):
        """One request. Returns whether the connection goes on."""
        head = _read_until(client, b"\r\n\r\n")
        request = Request(*_parse(head))
        request.fault = fault = self.fault(request)
        self.requests.append(request)
        answer_at = time.monotonic() + self.latency
        if fault == "reset":
            client.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            return False
        if isinstance(fault, bytes):
            client.sendall(fault)
            return True
        server.sendall(head.replace(b"\r\nRange:", b"\r\nX-Dropped:") if fault == "whole" else head)
        head = _read_until(server, b"\r\n\r\n")
        _, headers = _parse(head)
        time.sleep(max(0, answer_at - time.monotonic()))
        client.sendall(head)
        if request.line.startswith("HEAD"):
            return True
        if "content-length" not in headers:
            client.sendall(_read_until(server, b"\r\n0\r\n\r\n"))
            return True

        length, start = int(headers["content-length"]), time.monotonic()

        def pass_on(end):
            while request.sent_bytes < end:
                count = os.splice(server.fileno(), pipe[1], min(end - request.sent_bytes, PIECE_BYTES))
                if count == 0:
                    raise ConnectionResetError
                request.sent_bytes += count
                time.sleep(max(0, start + request.sent_bytes / self.bytes_per_second - time.monotonic()))
                while count:
                    count -= os.splice(pipe[0], client.fileno(), count)

        while fault == "trickle" and request.sent_bytes < length:
            pass_on(request.sent_bytes + 1)
            time.sleep(0.1)
        if fault in ("cut", "stall", "flip"):
            pass_on(length // 2)
            if fault == "stall":
                client.recv(1)  # until the client gives up
            if fault != "flip":
                return False
            request.sent_bytes += 1
            client.sendall(bytes([server.recv(1)[0] ^ 1]))
        pass_on(length)
        return headers.get("connection") != "close"


def _read_until(connection, end):
    """It takes nothing beyond `end`."""
    text = b""
    while not text.endswith(end):
        waiting = connection.recv(1 << 14, socket.MSG_PEEK)
        if not waiting:
            raise ConnectionResetError
        at = (text + waiting).find(end)
        text += connection.recv(len(waiting) if at < 0 else at + len(end) - len(text))
    return text


def _parse(head):
    line, *headers = head.decode("latin-1").strip().split("\r\n")
    return line, {name.lower(): value.strip() for name, _, value in (header.partition(":") for header in headers)}
