"""Threads that take one task at a time, and end soon after their last.

Ctrl-C can come between any two lines of the main thread. In `concurrent.futures` and `threading` it can then leave a
lock held for ever, so all that the caller does here is a single call into C, which happens whole or not at all.
"""

import _thread
import os
from collections.abc import Callable
from queue import Empty, SimpleQueue

IDLE_SECONDS = 0.01  # starting a thread takes a hundredth of this
START_SECONDS = 0.001  # at most, that a caller waits for a new thread
WAKE_EVERY = 0.05  # seconds; Windows delivers Ctrl-C only between waits

_idle: list[SimpleQueue["PoolTask"]] = []  # the inbox of each thread that waits for a task
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_idle.clear)  # the threads do not survive a fork


class PoolTask:
    """One call of `work` on another thread."""

    def __init__(self, work: Callable[[], object]) -> None:
        self.work = work
        self.done = False
        self.error: BaseException | None = None
        self._claim: dict[str, bool] = {}
        self._unfinished = _thread.allocate_lock()
        self._unfinished.acquire()

    def start(self) -> bool:
        """False once the interpreter is ending, or if the system has no more threads."""
        try:
            _idle.pop().put(self)
        except IndexError:
            return _start_thread(self)
        return True

    def wait(self) -> None:
        while not self.done:
            self._unfinished.acquire(timeout=WAKE_EVERY)

    def withdraw_or_wait(self) -> None:
        """Afterwards the work is not running, and never will be."""
        if self._claim.setdefault("runs", False):
            self.wait()

    def run(self) -> None:
        try:
            if self._claim.setdefault("runs", True):
                self.work()
        except BaseException as error:
            self.error = error

    def finish(self) -> None:
        del self.work  # it may hold a whole data set
        self.done = True
        self._unfinished.release()


def _start_thread(task: PoolTask) -> bool:
    inbox: SimpleQueue[PoolTask] = SimpleQueue()
    inbox.put(task)
    unstarted = _thread.allocate_lock()
    unstarted.acquire()
    try:
        _thread.start_new_thread(_serve, (inbox, unstarted.release))
    except RuntimeError:
        return False
    # Linux may queue a new thread on this core, for milliseconds. If the caller waits, it is woken on an idle one.
    unstarted.acquire(timeout=START_SECONDS)
    return True


def _serve(inbox: SimpleQueue[PoolTask], report_start: Callable[[], None]) -> None:
    report_start()
    task: PoolTask | None = inbox.get()
    while task:
        task.run()
        _idle.append(inbox)  # first, so that the caller's next task finds this thread
        task.finish()
        task = _next_task(inbox)


def _next_task(inbox: SimpleQueue[PoolTask]) -> PoolTask | None:
    try:
        return inbox.get(timeout=IDLE_SECONDS)
    except Empty:
        pass
    try:
        _idle.remove(inbox)
    except ValueError:  # a caller has just taken this thread
        return inbox.get()
    return None
