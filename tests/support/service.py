"""A real server, in a process of its own."""

import os
import subprocess
from contextlib import contextmanager

import httpx

from tests.support.tools import FLAGOPT, LONGEST_WAIT, wait_until

TOKEN = "for-tests"


class Server(httpx.Client):
    def __init__(self, *arguments, token=TOKEN, port=0):
        command = [*FLAGOPT, "serve", "--port", str(port), *map(str, arguments)]
        self.process = subprocess.Popen(
            command, stdout=subprocess.PIPE, text=True, env={**os.environ, "FLAGOPT_TOKEN": token}
        )
        self.link = self.process.stdout.readline().split()[2]
        self.root = self.link.partition("?")[0]
        super().__init__(
            base_url=f"{self.root}api/v1",
            headers={"Authorization": f"Bearer {token}"},
            timeout=LONGEST_WAIT,
            trust_env=False,
        )

    def start(self, **body):
        response = self.post("/studies", json=body)
        assert response.status_code == 201, response.text

    def answer(self, name, *figures, **told):
        """Ask for a candidate of an external study for each of `figures`, and tell them. Gives the UIDs."""
        uids = []
        for values in figures:
            uids.append(self.post(f"/studies/{name}/ask").json()["uid"])
            response = self.post(f"/studies/{name}/tell", json={"uid": uids[-1], "values": values, **told})
            assert response.status_code == 200, response.text
        return uids

    def study(self, name):
        return self.get(f"/studies/{name}").json()

    def wait(self, name, state="finished"):
        found = wait_until(lambda: (s := self.study(name))["state"] in (state, "failed") and s)
        assert found["state"] == state, found
        return found


@contextmanager
def serving(*arguments, **options):
    server = Server(*arguments, **options)
    try:
        yield server
    finally:
        server.close()
        server.process.terminate()
        server.process.communicate(timeout=LONGEST_WAIT)
