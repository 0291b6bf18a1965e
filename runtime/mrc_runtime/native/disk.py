"""Temporary files. They never have a name, and go when nothing refers to them."""

import ctypes
import mmap
import os
import threading
import time
import weakref
from tempfile import gettempdir

from mrc_runtime.formats.staging import Draft
from mrc_runtime.formats.storage import Extent
from mrc_runtime.jit.language import PADDING, Ptr
from mrc_runtime.tasks.buffers import Buffer

_TRIM_SECONDS = 0.003


def _draft() -> Draft:
    return Draft(f"a temporary file in {gettempdir()} (TMPDIR chooses the folder)")


class SpillFile:
    """Threads append to it side by side, and forked workers can read it."""

    def __init__(self) -> None:
        self._draft, self._size, self._placing = _draft(), 0, threading.Lock()
        with self._draft.writing():
            descriptor = self._draft.descriptor()
        # Not closed by the run: after a failure, another thread may still be writing.
        weakref.finalize(self, os.close, descriptor)
        self.stored = Extent(self._draft.name, descriptor, 0, 1 << 62)

    def append(self, data: bytes | memoryview) -> int:
        """Returns where it lies."""
        with self._placing:
            offset, self._size = self._size, self._size + len(data)
        self._draft.write_at(data, offset)
        return offset


class PagedBuffer(Buffer):
    """A mapped file, of which only the pages that were touched just now take memory."""

    def __init__(self, size: int) -> None:
        with _draft() as draft, draft.writing():
            # The blocks are claimed now, since a full disk under a mapping would be a SIGBUS.
            if hasattr(os, "posix_fallocate"):
                os.posix_fallocate(draft.descriptor(), 0, size + PADDING)
            else:
                for offset in range(0, size + PADDING, 1 << 20):
                    draft.write_at(bytes(1 << 20), offset)
            self.memory = mmap.mmap(draft.descriptor(), size + PADDING)
        self.size = size
        self.start = Ptr(ctypes.addressof(ctypes.c_char.from_buffer(self.memory)))
        self.end = Ptr(self.start + size)
        threading.Thread(target=_trim, args=(weakref.ref(self.memory),), daemon=True).start()


def _trim(reference: "weakref.ref[mmap.mmap]") -> None:
    while (memory := reference()) is not None:
        memory.madvise(mmap.MADV_DONTNEED)  # of a shared mapping: the file keeps the bytes
        del memory
        time.sleep(_TRIM_SECONDS)
