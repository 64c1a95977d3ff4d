"""Runs the slow parts of actions, such as encoding a photo, on a thread that the picture never waits for."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from kinectviz.model.errors import KinectVizError


class Errands:
    """A bounded queue of jobs that one background thread runs in order."""

    def __init__(self, name: str, limit: int) -> None:
        """`name` says in a plural noun what the jobs deal with, such as "photos". Up to `limit` of them may
        wait.
        """
        self._name = name
        self._limit = limit
        self._pool = ThreadPoolExecutor(1, f"kinectviz-{name}")
        self._jobs: list[Future[None]] = []

    def add(self, job: Callable[[], None]) -> None:
        """Queues a job, or raises KinectVizError if too many are waiting."""
        if sum(not each.done() for each in self._jobs) >= self._limit:
            raise KinectVizError(f"{self._name.capitalize()} come too fast, so one is left out. Add a cooldown.")
        self._jobs.append(self._pool.submit(job))

    def failures(self) -> list[KinectVizError]:
        """Returns the errors of the jobs that have ended since the last call. Any other exception is raised."""
        ended = [job for job in self._jobs if job.done()]
        self._jobs = [job for job in self._jobs if job not in ended]
        errors = []
        for job in ended:
            try:
                job.result()
            except KinectVizError as error:
                errors.append(error)
        return errors

    def close(self) -> None:
        """Waits until every queued job has ended."""
        self._pool.shutdown()
