"""Python runs this as it starts, because `seekless run` puts this folder first on PYTHONPATH.

The command may start a Python of any age, so this file keeps to syntax that all of them know.
"""

import os
import sys

_folder = os.path.dirname(os.path.abspath(__file__))
sys.path[:] = [entry for entry in sys.path if entry != _folder]

if sys.version_info >= (3, 10) and "SEEKLESS_RUN" in os.environ:
    from importlib.machinery import SourceFileLoader

    # Importing it by its name would import the package, and with that NumPy.
    _loader = SourceFileLoader("seekless._run.startup", os.path.join(os.path.dirname(_folder), "startup.py"))
    _startup = type(sys)(_loader.name)
    _loader.exec_module(_startup)
    _startup.start()

# The user's own sitecustomize takes this one's place. If there is none, Python expects the ImportError.
_this = sys.modules.pop("sitecustomize")
__import__("sitecustomize")
