"""How code gets at a file without Python's opening it: through native code, or through another process."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

_NATIVE = {
    *("chromadb", "duckdb", "h5py", "lancedb", "lmdb", "lxml.etree", "polars", "pyarrow.csv", "pyarrow.parquet"),
    *("pymupdf", "pypdfium2", "apsw", "_dbm", "_gdbm"),
    *("grpc", "MySQLdb", "psycopg", "psycopg2", "pycurl", "pyodbc", "zmq"),
}
"""Libraries that open files or sockets themselves. Most native ones, such as pydantic's, do neither."""
_PROBES = {"file", "gcc", "git", "ld", "ldconfig", "lscpu", "nvidia-smi", "sysctl", "uname", "ver"}
"""Programs with which libraries look at the machine."""
_MODEL_PORTS = (11434, 1234)
"""Ollama's and LM Studio's."""
_MODEL_URLS = ("ANTHROPIC_BASE_URL", "OPENAI_BASE_URL", "OPENAI_API_BASE", "OLLAMA_HOST")

EVENTS = {
    *("subprocess.Popen", "os.posix_spawn", "os.system", "os.fork", "os.forkpty", "os.spawn", "os.startfile"),
    *("socket.connect", "sqlite3.connect", "ctypes.dlopen", "import"),
}
"""The audit events that may."""


def leaves_watch(event: str, arguments: tuple[Any, ...], is_own: Callable[[str], bool]) -> bool:
    """`is_own` tells the project's files."""
    if event == "import":
        # A pool's processes are spawned with no event. Only a native module comes with its path.
        name, path = arguments[:2]
        return name in _NATIVE or ".popen_" in name or bool(path and is_own(path) and "-packages" not in path)
    if event == "ctypes.dlopen":
        path = os.fsdecode(arguments[0] or "")
        return os.sep in path and is_own(path) and "-packages" not in path
    if event == "socket.connect":
        return _is_local_service(arguments[1])
    if event in ("subprocess.Popen", "os.posix_spawn", "os.system"):
        return os.path.basename(os.fsdecode(arguments[0] or "")) not in _PROBES
    return True


def _is_local_service(address: Any) -> bool:
    """A model knows only what it is sent."""
    if not isinstance(address, tuple):  # a Unix socket
        return True
    host, port = str(address[0]).lower().replace("::ffff:", ""), address[1]
    own = "", "0.0.0.0", "::", "::1", sys.modules["_socket"].gethostname().lower()
    if not (host in own or host.startswith("127.") or host.endswith("localhost")):
        return False
    # Not through `os.environ`, which would count them among the agent's settings.
    variables = os.environ._data  # type: ignore[attr-defined]
    urls = (os.fsdecode(variables.get(os.environ.encodekey(name), "")) for name in _MODEL_URLS)
    return port not in _MODEL_PORTS and not any(f":{port}/" in f"{url}/" for url in urls)
