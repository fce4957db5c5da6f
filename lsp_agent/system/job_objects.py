"""On Windows, ends a child with all that it started, and all children when we end in whatever way."""

import ctypes
import sys
from ctypes import wintypes
from functools import cache

assert sys.platform == "win32"

SUSPENDED = 0x4  # a creation flag
_EXTENDED_LIMITS = 9
_BREAKAWAY_OK, _KILL_ON_CLOSE = 0x800, 0x2000
_TERMINATE, _SET_QUOTA, _SUSPEND_RESUME = 0x1, 0x100, 0x800
_BELOW_NORMAL = 0x4000
_THIS_PROCESS = wintypes.HANDLE(-1)

_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_kernel.CreateJobObjectW.restype = _kernel.OpenProcess.restype = wintypes.HANDLE
_native = ctypes.WinDLL("ntdll")
_jobs: dict[int, wintypes.HANDLE] = {}  # by the id of the child


class _Limits(ctypes.Structure):
    """JOBOBJECT_EXTENDED_LIMIT_INFORMATION, of which only the flags are used."""

    _fields_ = (
        ("times", ctypes.c_int64 * 2),
        ("flags", wintypes.DWORD),
        ("working_set", ctypes.c_size_t * 2),
        ("processes", wintypes.DWORD),
        ("affinity", ctypes.c_size_t),
        ("classes", wintypes.DWORD * 2),
        ("transfers", ctypes.c_uint64 * 6),
        ("memory", ctypes.c_size_t * 4),
    )


@cache
def contain_ourselves() -> None:
    """Every child is then born in a job that only we hold open, so there is no moment to miss it in."""
    _kernel.AssignProcessToJobObject(_new_job(_KILL_ON_CLOSE | _BREAKAWAY_OK), _THIS_PROCESS)


def adopt(pid: int) -> None:
    """Put a suspended child in a job of its own, and let it run."""
    process = wintypes.HANDLE(_kernel.OpenProcess(_TERMINATE | _SET_QUOTA | _SUSPEND_RESUME, False, pid))
    job = _new_job(0)
    if _kernel.AssignProcessToJobObject(job, process):
        _jobs[pid] = job
    else:
        _kernel.CloseHandle(job)
    _native.NtResumeProcess(process)  # the documented call needs its thread, whose handle Python closes
    _kernel.CloseHandle(process)


def terminate(pid: int) -> bool:
    """Returns whether the child had a job."""
    return pid in _jobs and bool(_kernel.TerminateJobObject(_jobs[pid], 1))


def forget(pid: int) -> None:
    if job := _jobs.pop(pid, None):
        _kernel.CloseHandle(job)


def lower_our_priority() -> None:
    _kernel.SetPriorityClass(_THIS_PROCESS, _BELOW_NORMAL)


def _new_job(flags: int) -> wintypes.HANDLE:
    job = wintypes.HANDLE(_kernel.CreateJobObjectW(None, None))
    limits = _Limits(flags=flags)
    _kernel.SetInformationJobObject(job, _EXTENDED_LIMITS, ctypes.byref(limits), ctypes.sizeof(limits))
    return job
