"""Serves one file by byte ranges, and fails as the path says: /WHEN/FAULT/a.tif.

WHEN is "open" for every request, "read" for those past the header, and "once" for the first of those.
Given a folder, it serves the files in that, without faults. A second argument delays each answer, in seconds.
It prints its port, and then the size of each answer.
"""

import http.server
import pathlib
import re
import sys
import time

ROOT, FAILED, LATENCY = pathlib.Path(sys.argv[1]), set(), float([*sys.argv, 0][2])


class Ranges(http.server.BaseHTTPRequestHandler):
    protocol_version, disable_nagle_algorithm = "HTTP/1.1", True

    def do_GET(self):
        time.sleep(LATENCY)
        path = self.path.partition("?")[0]
        _, when, fault, name = ("", "", "", "a.tif") if ROOT.is_dir() else path.split("/")
        file = ROOT / path[1:] if ROOT.is_dir() else ROOT
        if name != "a.tif" or not file.is_file():
            return self.send_error(404)
        size = file.stat().st_size
        asked = re.findall(r"(\d*)-(\d+)", self.headers.get("Range", ""))
        first, last = (int(end or size - 1) for end in asked[0]) if asked else (0, size)
        count, late = max(0, min(last + 1, size) - first), first > 100_000
        if when == "open" or (late and (when == "read" or (when == "once" and self.path not in FAILED))):
            FAILED.add(self.path)
        else:
            fault = ""
        if fault.isdigit():
            return self.send_error(int(fault))
        sys.stdout.write(f"{count * (self.command == 'GET')}\n")
        sys.stdout.flush()
        time.sleep(60 * (fault == "stall"))
        self.send_response(206 if asked else 200)
        self.send_header("Content-Length", count)
        self.send_header("Content-Range", f"bytes {first}-{first + count - 1}/{size}")
        self.end_headers()
        if self.command == "GET" and count:
            with file.open("rb") as data:
                self.connection.sendfile(data, first, 100 if fault == "cut" else count)
        self.close_connection |= fault == "cut"

    do_HEAD = do_GET


http.server.ThreadingHTTPServer.request_queue_size = 128
server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Ranges)
print(server.server_port, flush=True)
server.serve_forever()
