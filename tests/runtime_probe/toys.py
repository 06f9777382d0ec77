"""Small runtimes: an honest one, and others that are each faulty in one way, on purpose."""

import asyncio
import os
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

from famrun_runtime_probe import Runtime, run_operation


class Job:
    def __init__(self, operations):
        self.operations, self.status, self.asked, self.begun = operations, "running", False, False


class Honest(Runtime):
    """One slot. It says cancelled only of work that has stopped, or that will never begin."""

    async def start(self):
        self.slot = threading.Lock()

    def check(self, job):
        if job.asked:
            raise InterruptedError

    def work(self, job):
        with self.slot:
            try:
                for operation in job.operations:
                    self.check(job)
                    job.begun = True
                    run_operation(operation, lambda: self.check(job))
                self.finish(job, "completed")
            except InterruptedError:
                self.finish(job, "cancelled")

    def finish(self, job, status):
        job.status = status

    async def submit(self, *operations):
        job = Job(operations)
        threading.Thread(target=self.work, args=[job], daemon=True).start()
        return job

    submit_queued = submit_steps = submit

    async def restart(self):
        pass

    async def resume(self, job):
        return await self.submit(*job.operations)

    async def cancel(self, job):
        job.asked = True

    async def status(self, job):
        return job.status


class SaysSoAtOnce(Honest):
    async def status(self, job):
        return "cancelled" if job.asked else job.status


class Deaf(Honest):
    def check(self, job):
        pass


class Conceals(Honest):
    def finish(self, job, status):
        job.status = "cancelled" if job.asked else status


class Retries(Honest):
    async def submit(self, operation):
        return await super().submit(operation, operation)

    def check(self, job):
        pass


class ResumesBeside(SaysSoAtOnce):
    async def resume(self, job):
        self.slot = threading.Lock()
        return await super().resume(job)


class Refuses(Deaf):
    async def cancel(self, job):
        return False


class CancelWaits(Honest):
    async def cancel(self, job):
        job.asked = True
        while job.status == "running":
            await asyncio.sleep(0.01)


class ManySlots(Honest):
    async def submit_queued(self, operation):
        self.slot = threading.Lock()
        await asyncio.sleep(0.05)
        return await self.submit(operation)


class NeverStarts(Honest):
    def work(self, job):
        pass


class NeverSettles(Honest):
    async def status(self, job):
        return "running"


class CallsItAFailure(Honest):
    async def status(self, job):
        return "failed" if job.asked else job.status


class Hangs(Honest):
    async def cancel(self, job):
        time.sleep(1000)


class Raises(Honest):
    async def cancel(self, job):
        raise ValueError("the key is hunter2")


class RaisesWhenBlocking(Honest):
    async def submit(self, operation):
        assert not operation.endswith("blocking")
        return await super().submit(operation)


class Babbles(Honest):
    async def status(self, job):
        return "canceled"


class Exits(Honest):
    async def cancel(self, job):
        os._exit(3)


class CannotStart(Honest):
    async def start(self):
        raise ConnectionRefusedError


class Untidy(Honest):
    """It leaves a file, and two servers of which one has a session of its own. It notes them."""

    async def start(self):
        print("A runtime may print.")
        await super().start()
        _, file = tempfile.mkstemp()
        sleep = [sys.executable, "-c", "import time; time.sleep(1000)"]
        pids = [subprocess.Popen(sleep, start_new_session=own).pid for own in (True, False)]
        Path("left.tmp").write_text(" ".join(map(str, [file, os.getpid(), *pids])))
        Path("left.tmp").rename("left")


class UntidyAndHangs(Untidy, Hangs):
    pass


class UntidyAndExits(Untidy, Exits):
    pass
