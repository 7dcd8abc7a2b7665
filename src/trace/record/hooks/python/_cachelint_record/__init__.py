"""Patches each HTTP client once the program has imported it. Nothing is imported ahead of the program."""

from __future__ import annotations

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from importlib.machinery import ModuleSpec
    from types import ModuleType
    from typing import Any

# Read now, since the program may clear its environment.
SETTINGS = os.environ.get("CACHELINT_RECORD")

# The module of this package that observes each client. urllib, urllib3, requests and botocore all use http.client.
OBSERVERS = {
    "httpx": "httpx_client",
    "httpx2": "httpx_client",
    "aiohttp": "aiohttp_client",
    "http.client": "http_client",
}


def install() -> None:
    if not SETTINGS:
        return
    sys.meta_path.insert(0, ImportWatcher())
    # A .pth file may have imported one already.
    for name in OBSERVERS.keys() & sys.modules.keys():
        observe(sys.modules[name])


def observe(client: ModuleType) -> None:
    try:
        __import__(f"{__name__}.{OBSERVERS[client.__name__]}", fromlist=["observe"]).observe(client)
    except Exception:
        pass  # A version that has changed too much runs unrecorded.


class ImportWatcher:
    """Finds nothing itself. It asks the other finders, and waits for their loader to run the client's module."""

    def __init__(self) -> None:
        self.asking: set[str] = set()

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        # Tracing libraries have finders like this one, which ask all the others in turn.
        if name not in OBSERVERS or name in self.asking:
            return None
        self.asking.add(name)
        try:
            finders = (finder for finder in list(sys.meta_path) if hasattr(finder, "find_spec"))
            spec = next(filter(None, (finder.find_spec(name, path, target) for finder in finders)), None)
        finally:
            self.asking.discard(name)
        if spec is not None and hasattr(spec.loader, "exec_module"):
            spec.loader = ObservingLoader(spec.loader)
        return spec


class ObservingLoader:
    """Stands in for a loader until the module runs, which then sees only the real one."""

    def __init__(self, loader: Any) -> None:
        self._loader = loader

    def __getattr__(self, name: str) -> Any:
        return getattr(self._loader, name)

    def exec_module(self, module: Any) -> None:
        if module.__spec__.loader is self:
            module.__spec__.loader = module.__loader__ = self._loader
        self._loader.exec_module(module)
        observe(module)
