"""An install's last step: compiles the kernels and the bytecode that a start needs, and proves the result."""

import importlib
import pkgutil
import sys

import billetscan
from billetscan.doctor.known_billet import misjudgement

if __name__ == "__main__":
    for module in pkgutil.walk_packages(billetscan.__path__, "billetscan."):
        importlib.import_module(module.name)
    sys.exit(misjudgement())
