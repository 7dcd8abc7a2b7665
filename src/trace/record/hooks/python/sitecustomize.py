"""Python runs this at start-up, since `cachelint record` puts its folder first on PYTHONPATH.

Any Python that the command starts gets here, so this file keeps to syntax that all of them accept.
"""

import os
import sys

try:
    import _cachelint_record

    _cachelint_record.install()
except Exception:
    pass  # The program runs unrecorded.

# Step aside for the sitecustomize that this one hides. Where there is none, `site` expects the ImportError.
_folder = os.path.dirname(os.path.abspath(__file__))
sys.path[:] = [entry for entry in sys.path if os.path.abspath(entry) != _folder]
_this = sys.modules.pop("sitecustomize")  # Python 2 empties a module that nothing refers to.
import sitecustomize  # noqa: E402, F401
