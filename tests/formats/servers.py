"""Cameras on the loopback interface, for the length of a test."""

import io
import re
import socketserver
import struct
import threading
from contextlib import contextmanager, suppress

from tests.formats.sample_files import write_video

_SDP = "v=0\r\ns=test\r\nt=0 0\r\nm=video 0 RTP/AVP 96\r\na=rtpmap:96 H264/90000\r\na=control:video\r\n"


@contextmanager
def serving(answer):
    """Yields `host:port` and the requests seen. `answer(request, send, stopping)` returns True to hang up."""
    requests, stopping = [], threading.Event()

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            with suppress(OSError):
                while request := b"".join(iter(lambda: self.rfile.readline().strip(b"\r\n") + b"\n", b"\n")):
                    requests.append(request.decode(errors="replace"))
                    if answer(requests[-1], self.wfile.write, stopping):
                        return

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.daemon_threads = True
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield f"127.0.0.1:{server.server_address[1]}", requests
        finally:
            stopping.set()
            server.shutdown()
            thread.join()


def http_file(data, status="200 OK"):
    def answer(request, send, stopping):
        start = int(asked[1]) if (asked := re.search(r"bytes=(\d+)", request)) else 0
        headers = f"Content-Range: bytes {start}-{len(data) - 1}/{len(data)}\r\nContent-Length: {len(data) - start}"
        send(f"HTTP/1.1 {status}\r\n{headers}\r\n\r\n".encode() + data[start:])
        return True

    return answer


def rtsp_camera(*sessions):
    """Plays one range of numbered pictures for each connection and hangs up; after the last it falls silent."""
    waiting = list(sessions)

    def answer(request, send, stopping):
        method, sequence = request.split()[0], re.search(r"CSeq: (\d+)", request)
        if sequence is None:
            return True
        status, headers, body = "200 OK", "Session: 1\r\n", ""
        if method == "DESCRIBE":
            headers, body = f"Content-Type: application/sdp\r\nContent-Length: {len(_SDP)}\r\n", _SDP
        elif method == "SETUP" and "TCP" not in request:
            status = "461 Unsupported Transport"
        elif method == "SETUP":
            headers += "Transport: RTP/AVP/TCP;unicast;interleaved=0-1\r\n"
        send(f"RTSP/1.0 {status}\r\nCSeq: {sequence[1]}\r\n{headers}\r\n{body}".encode())
        if method == "PLAY":
            for packet in _rtp_packets(waiting.pop(0) if waiting else ()):
                send(struct.pack(">cBH", b"$", 0, len(packet)) + packet)
                stopping.wait(0.003)
            if not waiting:
                stopping.wait()
        return method == "PLAY"

    return answer


def _rtp_packets(numbers):
    if numbers:
        options = {"tune": "zerolatency", "x264-params": "sliced-threads=0:threads=1"}
        data = write_video(io.BytesIO(), numbers, container="h264", options=options).getvalue()
        pictures = 0
        for sequence, unit in enumerate(re.split(b"\0?\0\0\1", data)[1:]):
            is_picture = unit[0] & 31 in (1, 5)
            yield struct.pack(">BBHII", 0x80, 96 | is_picture << 7, sequence, 3000 * pictures, 1) + unit
            pictures += is_picture
