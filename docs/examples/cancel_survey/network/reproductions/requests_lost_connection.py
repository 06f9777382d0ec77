"""With pool_block=True, an interrupt between a response's headers and its body loses the slot.

The gap is short. So a timer fires often, and its handler raises only when it finds requests
reading the response's cookies, which is where cancel_anywhere put the interrupt.
"""

import gc
import signal
import sys
import threading
import traceback
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import requests


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.wfile.write(b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 2\r\n\r\nok")


def interrupt_in_the_gap(number, frame):
    if any(
        outer.f_code.co_name == "extract_cookies_to_jar" for outer, _ in traceback.walk_stack(frame)
    ):
        signal.signal(signal.SIGALRM, signal.SIG_IGN)
        raise KeyboardInterrupt


server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
threading.Thread(target=server.serve_forever, daemon=True).start()
url = f"http://127.0.0.1:{server.server_port}"
session = requests.Session()
session.trust_env = False
session.mount("http://", requests.adapters.HTTPAdapter(pool_maxsize=1, pool_block=True))

signal.signal(signal.SIGALRM, interrupt_in_the_gap)
signal.setitimer(signal.ITIMER_REAL, 0.001, 0.001)
with suppress(KeyboardInterrupt):
    for _ in range(2000):
        session.get(url)
signal.setitimer(signal.ITIMER_REAL, 0)
gc.collect()

following = threading.Thread(target=session.get, args=[url], kwargs={"timeout": 1}, daemon=True)
following.start()
following.join(3)
print(f"The next request, with timeout=1, is still waiting after 3 s: {following.is_alive()}")
sys.exit(following.is_alive())
