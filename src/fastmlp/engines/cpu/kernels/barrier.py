"""Threads share a phase's tasks by claiming them, so one that is late or descheduled holds nobody up."""

from collections.abc import Iterator

from fastmlp.engines.cpu.jit.flow import either, repeat_while, span, when
from fastmlp.engines.cpu.jit.processor import atomic, atomic_read, give_way, pause
from fastmlp.engines.cpu.jit.values import Index, Pointer, Value, Variable, as_value, where
from fastmlp.engines.cpu.layout import CELL, Shared

SPINS_BEFORE_STEALING = 20
SPINS_BEFORE_GIVING_WAY = 200
FOREVER = 2**62


class Worker:
    """One thread's place in the sequence of phases that all of them go through."""

    def __init__(self, shared: Pointer) -> None:
        self.shared = shared
        self.due = Variable(0)  # tasks in all phases so far

    def _cell(self, number: Index) -> Pointer:
        return self.shared + number * CELL

    def running(self) -> Value:
        return atomic_read(self._cell(int(Shared.STOP))) == 0

    def stop_all(self) -> None:
        atomic("max", self._cell(int(Shared.STOP)), 1)

    def stop_if(self, trouble: Value) -> None:
        with when(trouble != 0):
            self.stop_all()

    def evenly(self, tasks: Index, thread: Index, threads: Value) -> Iterator[Value]:
        """A phase in which each thread has an equal share of the tasks for its own."""
        tasks = as_value(tasks)
        home = tasks * thread // threads
        return self.phase(tasks, home, tasks * (thread + 1) // threads - home)

    def phase(self, tasks: Value, home: Value, home_count: Value) -> Iterator[Value]:
        """Yield the tasks that this thread wins, then wait until all of the phase's tasks are done.

        It starts with its `home_count` own tasks from `home` on, whose data is in its cache from the last step.
        """
        self.due.value += tasks
        due = self.due.value
        for stealing in span(0, 2):
            done = Variable(0)
            turn = Variable(0)
            turns = where(stealing == 0, home_count, tasks - home_count)
            for _ in repeat_while(lambda: (turn.value < turns) & ((stealing == 0) | self._waiting(due))):  # noqa: B023
                # Others' tasks are taken from the far end, which their owner would reach last.
                task = where(stealing == 0, home + turn.value, home - 1 - turn.value)
                task = where(task < 0, task + tasks, task)
                claim = self._cell(task + int(Shared.CLAIMS))
                with when(self.running() & (atomic_read(claim) < due)), when(atomic("max", claim, due) < due):
                    yield task
                    done.value += 1
                turn.value += 1
            with when(done.value > 0):
                atomic("add", self._cell(int(Shared.FINISHED)), done.value)
            self._wait(due, where(stealing == 0, SPINS_BEFORE_STEALING, FOREVER))

    def _waiting(self, due: Value) -> Value:
        return (atomic_read(self._cell(int(Shared.FINISHED))) < due) & self.running()

    def _wait(self, due: Value, most_spins: Value) -> None:
        spins = Variable(0)
        for _ in repeat_while(lambda: (spins.value < most_spins) & self._waiting(due)):
            spins.value += 1
            for long_wait in either(spins.value > SPINS_BEFORE_GIVING_WAY):
                if long_wait:
                    give_way()
                else:
                    pause()
