"""Submitting and following jobs, which outlive the program that submits them."""

from __future__ import annotations

from ._call import as_bytes as _as_bytes
from ._call import call as _call
from ._errors import InvalidInput
from ._lazy import _enums, _types
from ._records import JobList, JobRecord, Submission


def _names(given: _types.Iterable[_types.JobNames]) -> list[object]:
    names: list[object] = []
    for each in given:
        if isinstance(each, JobList):
            sizes = sum(submission.size for submission in each.submissions)
            names += [part.id for part in (each.submissions if sizes == len(each) else each.jobs)]
        elif isinstance(each, list | tuple):
            names += _names(each)
        elif isinstance(each, float):
            raise InvalidInput("invalid_argument", 'jobs: write an id as text, such as "1.10"')
        else:
            names.append(each.id if isinstance(each, JobRecord | Submission) else each)
    return names


def _no_jobs() -> JobList:
    return JobList({"schema": 1, "jobs": [], "submissions": [], "hints": []})


def _on_jobs(
    name: str, given: tuple[_types.JobNames, ...], stop: _types.Event | None = None, **more: object
) -> JobList:
    names = _names(given)
    # An empty list must select no job. Only a call without names may select every job.
    if given and not names:
        return _no_jobs()
    return JobList(_call(f"jobs.{name}", {"jobs": names or None, **more}, stop=stop)[0])


def _assignments(each: _types.Mapping[str, _types.Iterable[object]]) -> _types.Iterator[bytes]:
    for name, values in each.items():
        if isinstance(values, str | bytes) or not hasattr(values, "__iter__"):
            problem = f"each: {name} takes a list of values, such as range(30)"
            raise InvalidInput("invalid_argument", problem)
        is_empty = True
        for value in values:
            is_empty = False
            text = str(value) if isinstance(value, float) else value
            yield _as_bytes("each", f"{name}=") + _as_bytes("each", text)
        if is_empty:
            raise InvalidInput("invalid_argument", f"each: {name} has no values")


def submit(
    command: _types.Iterable[object] = (),
    *,
    each: _types.Mapping[str, _types.Iterable[object]] | _types.Names | None = None,
    after: _types.JobNames | None = None,
    **need: _types.Unpack[_types.Submit],
) -> JobList:
    """Queues a job, or one for each combination in `each`. Returns the jobs once they are stored.

        berth.submit(["python", "train.py", "{seed}"], vram="auto", each={"seed": range(30)})

    It takes a need, and label, exclusive, at_once, retries, time_limit, over_limit and bind_cpus.
    With nodes="slurm:", "ssh://box", or "kubernetes:" and an image, the jobs run there.
    Await the result, or pass it to wait(), to get the finished jobs.
    """
    if isinstance(command, str | bytes):
        hint = 'berth does not use a shell, so write ["python", "train.py"]'
        raise InvalidInput("invalid_argument", "command: expected a list of arguments", hint)
    earlier = None if after is None else _names([after])
    sweep = {"each_value": _assignments(each)} if hasattr(each, "items") else {"each": each}  # type: ignore[arg-type]
    arguments = [str(word) if isinstance(word, float) else word for word in command]
    keywords = {"command": arguments, "after": earlier or None, **sweep, **need}
    return JobList(_call("jobs.submit", keywords)[0])


def jobs(
    *names: _types.JobNames, all: bool = False, state: _enums.JobState | None = None
) -> JobList:
    """Lists jobs. A name is an id such as 12 or "12.3", a label, or the result of submit().

    Without names, it lists the unfinished and recent jobs, or every job if `all` is true.
    """
    return _on_jobs("jobs", names, all=all, state=state)


def wait(*names: _types.JobNames, stop: _types.Event | None = None) -> JobList:
    """Blocks until the jobs finish and returns them. Setting `stop` ends the wait with an Error.

    It blocks the event loop too. In a coroutine, write `await sweep`, not `await wait(sweep)`.
    """
    return _on_jobs("wait", names, stop)


async def wait_async(given: JobList) -> JobList:
    from ._asyncio import call_async

    names = _names([given])
    return JobList((await call_async("jobs.wait", {"jobs": names}))[0]) if names else _no_jobs()


def cancel(*names: _types.JobNames) -> JobList:
    """Cancels the jobs, and returns once all their processes have ended."""
    return _on_jobs("cancel", names)


def retry(*names: _types.JobNames) -> JobList:
    """Queues the jobs that did not succeed again, and returns them."""
    return _on_jobs("retry", names)


def clean(older_than: _types.Duration | None = None) -> JobList:
    """Removes the finished submissions and their logs, and returns their jobs."""
    return JobList(_call("jobs.clean", {"older_than": older_than})[0])


def logs(name: _types.JobName) -> str:
    """Returns what the named job or jobs have printed so far."""
    output = []
    for job in _on_jobs("jobs", (name,), fetch_logs=True):
        if job.log:
            with open(job.log, encoding="utf-8", errors="replace", newline="") as file:
                output.append(file.read())
    return "".join(output)
