"""An interrupt during the wait for a connection adds a slot to a pool with block=True.

The request that holds the real connection then gets FullPoolError as it reads its response.
"""

import signal
import sys
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import urllib3


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok")


server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
threading.Thread(target=server.serve_forever, daemon=True).start()
pool = urllib3.HTTPConnectionPool("127.0.0.1", server.server_port, maxsize=1, block=True)
holder = pool.request("GET", "/", preload_content=False)

signal.signal(signal.SIGALRM, signal.default_int_handler)  # It raises KeyboardInterrupt.
signal.setitimer(signal.ITIMER_REAL, 0.3)
with suppress(KeyboardInterrupt):
    pool.request("GET", "/")

try:
    print(f"The request that was not interrupted read {holder.read()}.")
except urllib3.exceptions.FullPoolError as error:
    print(f"The request that was not interrupted raised {error!r}")
    sys.exit(1)
