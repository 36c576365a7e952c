"""Submitted jobs, through Python and through the C library."""


def test_jobs_are_submitted_followed_and_removed(python, user):
    code = """
        import threading
        os.chdir(os.environ["HOME"])
        values = {"word": ["a,b", "1..2", 0.5], "n": range(2)}
        sweep = berth.submit(["/bin/echo", "{word}", "{n}"], each=values, vram="1GiB", label="x")
        failing = berth.submit(["/bin/false"], after=sweep, retries=1)
        assert berth.wait(sweep).succeeded
        assert berth.logs("x") == "a,b 0\\na,b 1\\n1..2 0\\n1..2 1\\n0.5 0\\n0.5 1\\n"
        assert [(job.state, job.attempts) for job in berth.wait(failing)] == [("failed", 2)]
        assert not berth.wait(berth.retry(failing)).succeeded

        assert len(berth.retry([job for job in berth.jobs() if job.state == "lost"])) == 0
        assert len(berth.wait([sweep[0], [sweep[1]]])) == 2

        endless = berth.submit(["/bin/sleep", 99], time_limit="1h")
        stop = threading.Event()
        threading.Timer(0.1, stop.set).start()
        try:
            berth.wait(endless, stop=stop)
        except berth.Error as error:
            print(error.code)
        print(berth.cancel(endless[0])[0].state, len(berth.jobs(state="succeeded")))
        print(len(berth.clean()), len(berth.jobs(all=True)))
    """
    assert python.script(code) == "cancelled\ncancelled 6\n8 0\n"


def test_the_c_library_submits_and_waits(python, user, build):
    code = """
        import ctypes
        library = ctypes.CDLL(sys.argv[1])
        answer = ctypes.c_char_p()

        def call(function, arguments, *stop):
            status = function(json.dumps(arguments).encode(), *stop, ctypes.byref(answer))
            return status, [job["state"] for job in json.loads(answer.value)["jobs"]]

        sweep = {"command": ["/bin/sh", "-c", "exit {n}"], "each": ["n=0,1"], "label": "c"}
        assert call(library.berth_submit, sweep)[0] == 0
        print(call(library.berth_jobs_wait, {"jobs": ["c"]}, None))
        print(call(library.berth_jobs, {"state": "failed"}))
        print(call(library.berth_jobs_cancel, {"jobs": "1.1"}))
        print(call(library.berth_jobs_retry, {"jobs": "1.1"}))
        print(call(library.berth_jobs_clean, {}))
    """
    assert python.script(code, build / "lib/libberth-c.so.1").splitlines() == [
        "(1, ['succeeded', 'failed'])",
        "(0, ['failed'])",
        "(0, ['succeeded'])",
        "(0, [])",
        "(0, ['succeeded', 'failed'])",
    ]
