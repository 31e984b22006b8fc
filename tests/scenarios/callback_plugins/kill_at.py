"""Kills ansible-playbook at the point that KILL_AT names. See `killed` in playbooks.py."""

import json
import multiprocessing
import os
import signal
import threading

from ansible.plugins.callback import CallbackBase

from tests.scenarios.process_tree import kill_tree


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "kill_at"
    CALLBACK_NEEDS_ENABLED = True

    def __init__(self):
        super().__init__()
        point = json.loads(os.environ["KILL_AT"])
        self._awaited, self._hosts_left, self._seconds = point["tasks"], point["hosts_done"], point["seconds"]
        self._arrived = False

    def v2_playbook_on_task_start(self, task, is_conditional):
        self._arrived = self._awaited == [task.name]
        if self._awaited[:1] == [task.name]:
            self._awaited.pop(0)
        if self._arrived and self._seconds:
            timer = threading.Timer(self._seconds, self._kill)
            timer.daemon = True
            timer.start()

    def v2_runner_on_start(self, host, task):
        """Ansible starts the host's worker only when this returns, so the run cannot get past the point."""
        if not self._arrived or self._seconds:
            return
        if self._hosts_left:
            self._hosts_left -= 1
            return
        for worker in multiprocessing.active_children():
            worker.join()
        self._kill()

    def _kill(self):
        for worker in multiprocessing.active_children():
            kill_tree(worker.pid)
        os.kill(os.getpid(), signal.SIGKILL)
