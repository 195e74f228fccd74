"""Serves one file by byte ranges, and fails as the path says: /WHEN/FAULT/a.tif.

WHEN is "open" for every request, "read" for those past the header, and "once" for the first of those.
Given a folder, it serves the files in that, without faults.
It prints its port, and then the size of each answer.
"""

import http.server
import pathlib
import re
import sys
import time

ROOT, FAILED = pathlib.Path(sys.argv[1]), set()


class Ranges(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        path = self.path.partition("?")[0]
        _, when, fault, name = ("", "", "", "a.tif") if ROOT.is_dir() else path.split("/")
        file = ROOT / path[1:] if ROOT.is_dir() else ROOT
        if name != "a.tif" or not file.is_file():
            return self.send_error(404)
        data = file.read_bytes()
        asked = re.findall(r"(\d*)-(\d+)", self.headers.get("Range", ""))
        first, last = (int(end or len(data) - 1) for end in asked[0]) if asked else (0, len(data))
        part, late = data[first : last + 1], first > 100_000
        if when == "open" or (late and (when == "read" or (when == "once" and self.path not in FAILED))):
            FAILED.add(self.path)
        else:
            fault = ""
        if fault.isdigit():
            return self.send_error(int(fault))
        print(len(part) * (self.command == "GET"), flush=True)
        time.sleep(60 * (fault == "stall"))
        self.send_response(206 if asked else 200)
        self.send_header("Content-Length", len(part))
        self.send_header("Content-Range", f"bytes {first}-{first + len(part) - 1}/{len(data)}")
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(part[:100] if fault == "cut" else part)

    do_HEAD = do_GET


server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Ranges)
print(server.server_port, flush=True)
server.serve_forever()
