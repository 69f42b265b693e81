"""Threads, signals and child processes."""

import os
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import spsolve

from systems import laplacian, run_script


def test_threads_share_factors(rng):
    a, sides = laplacian(60), rng.normal(size=(16, 3600))
    f = spsolve.factor(a)
    with ThreadPoolExecutor(4) as pool:
        shared, own = pool.map(f.solve, sides), pool.map(lambda b: spsolve.solve(a, b), sides)
    for b, *answers in zip(sides, shared, own, strict=True):
        assert max(abs(a @ x - b).max() for x in answers) < 1e-12


ENDLESS = {
    "iteration": lambda: spsolve.solve(
        laplacian(10**6, 1), np.ones(10**6), "cg", backend="cpu", preconditioner="none", maxit=10**8
    ),
    "factorization": lambda: spsolve.factor(laplacian(42, 3), "lu", "none", "cpu", 1),
}


@pytest.mark.parametrize("work", ENDLESS)
def test_another_thread_runs_and_interrupts(work, monkeypatch):
    """The signal is sent only once the library has been entered, so the GIL must be free for that."""
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job ignores it
    name = "solve" if work == "iteration" else "factor"
    call, ended = getattr(spsolve._native, name), []

    def watched(*arguments):
        threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
        ended.extend(map(call, *zip(arguments)))  # no bytecode, and so no handler, runs within this line

    monkeypatch.setattr(spsolve._native, name, watched)
    with pytest.raises(KeyboardInterrupt):
        ENDLESS[work]()
    assert not ended
    monkeypatch.undo()
    assert spsolve.solve(laplacian(1), [8.0]) == [2]


def test_a_signal_handler_cannot_enter_a_call():
    script = """
        import signal, numpy, spsolve, systems
        f = spsolve.factor(systems.laplacian(10**5, 1), "cg", preconditioner="none", maxit=10**8, tol=1e-15)
        signal.signal(signal.SIGALRM, lambda *_: f.refactor(numpy.ones(3 * 10**5 - 2)))
        signal.setitimer(signal.ITIMER_REAL, 0.5)
        try:
            f.solve(numpy.ones(10**5))
        except RuntimeError as error:
            print(error)
    """
    assert "signal handler" in run_script(script)


WORKERS = """
    import multiprocessing
    import numpy as np
    {before}

    def work(k):
        import spsolve
        from systems import laplacian
        a, b = laplacian(200), np.ones(200**2)
        own = spsolve.factor(a, threads=3)
        for f in [own, *inherited]:
            assert abs(a @ f.solve(b) - b).max() < 1e-10
        return own.report["threads"]

    for _ in range(2):
        with multiprocessing.get_context("fork").Pool(2) as pool:
            print(*pool.map(work, range(2)))
        {between}
"""


@pytest.mark.parametrize("imports", ["spsolve", "torch, spsolve", "spsolve, torch"])
def test_forked_workers_after_threads_have_run(imports):
    before = f"import {imports}, systems; a = systems.laplacian(200)"
    before += "; inherited = [spsolve.factor(a, backend='cpu', threads=3)]"
    if "torch" in imports:
        before += "; torch.ones(10**6).exp().sum()"
    assert run_script(WORKERS.format(before=before, between="work(0)")).split() == ["3"] * 4


def test_workers_that_import_after_their_parent_ran_openmp():
    before = "import torch; torch.set_num_threads(2); torch.ones(10**6).exp().sum(); inherited = []"
    assert run_script(WORKERS.format(before=before, between="")).split() == ["1"] * 4


def test_spawned_workers_return_answers_and_errors():
    script = """
        import multiprocessing, spsolve
        with multiprocessing.get_context("spawn").Pool(1) as pool:
            print(pool.apply(spsolve.solve, ([[2.0]], [1.0])))
            try:
                pool.apply(spsolve.solve, ([[0.0]], [1.0]))
            except spsolve.Error as error:
                print(error.status)
    """
    assert run_script(script).split() == ["[0.5]", "singular"]


def test_torch_is_not_imported_and_keeps_its_threads():
    script = """
        import sys, numpy, spsolve, systems
        print("torch" in sys.modules)
        import torch
        torch.set_num_threads(2)
        spsolve.solve(systems.laplacian(200), numpy.ones(200**2), threads=3)
        print(torch.get_num_threads(), int((torch.ones(300, 300) @ torch.ones(300)).sum()))
    """
    assert run_script(script).split() == ["False", "2", "90000"]


def test_calls_leave_nothing_behind():
    script = """
        import resource, numpy, spsolve, systems
        a, b = systems.laplacian(3), numpy.ones(9)
        for count in (300, 5000):
            for _ in range(count):
                f = spsolve.factor(a, threads=1)
                f.refactor(a), f.solve(b), f.report
                try:
                    spsolve.solve(0 * a, b)
                except spsolve.Error:
                    pass
            print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
    """
    before, after = map(int, run_script(script).split())
    assert after - before < 1000  # KiB
