"""A client outside the cluster that keeps asking, and tries the next API server once when a request fails."""

import http.client
import itertools
import ssl
import threading
import time

from tests import lab


class Client:
    def __init__(self, hosts, authorities, token):
        self.authorities, self.failures, self.answers = authorities, [], 0
        self._servers = itertools.cycle([lab.host(host).address for host in hosts])
        self._headers = {"Authorization": f"Bearer {token}"}
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._poll)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._stop.set()
        self._thread.join()

    def _poll(self):
        while not self._stop.wait(0.2):
            if (first := self._trouble()) and (second := self._trouble()):
                self.failures.append((time.strftime("%T"), first, second))
            else:
                self.answers += 1

    def _trouble(self):
        server, context = next(self._servers), ssl.create_default_context(cadata=self.authorities)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        connection = http.client.HTTPSConnection(server, 6443, context=context, timeout=15)
        try:
            connection.request("GET", "/api/v1/namespaces/default", headers=self._headers)
            answer = connection.getresponse()
            return "" if answer.status == 200 else f"{server}: {answer.status} {answer.read(200)}"
        except (OSError, http.client.HTTPException) as error:
            return f"{server}: {error!r}"
        finally:
            connection.close()
