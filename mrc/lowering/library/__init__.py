"""What compiled code may use of Python's builtins and standard library, one subject a module.

Importing a module registers its rules (`lowering/registry.py`).
"""

from importlib import import_module
from pkgutil import iter_modules

for _module in iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")
