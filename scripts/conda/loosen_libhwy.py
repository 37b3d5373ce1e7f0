"""Lets conda-forge's libhwy load where libgcc_s is older than GCC 12's, as on RHEL 8 and 9.

It takes one new function from there, and only to print 16-bit floats for debugging. This makes that one optional.
"""

import argparse
from pathlib import Path

import lief

FUNCTION, VERSION = "__extendhfdf2", "GCC_12.0.0"


def loosen(path: Path) -> None:
    library = lief.ELF.parse(path)
    users = [symbol for symbol in library.imported_symbols if str(symbol.symbol_version).startswith(VERSION)]
    if [symbol.name for symbol in users] != [FUNCTION]:
        return  # it is done already, or needs more, and auditwheel then refuses it
    users[0].binding = lief.ELF.Symbol.BINDING.WEAK
    users[0].symbol_version.as_global()
    library.find_version_requirement("libgcc_s.so.1").remove_aux_requirement(VERSION)
    # Replaced and not changed, because the file is a hard link into conda's cache.
    library.write(f"{path}.new")
    Path(f"{path}.new").chmod(0o755)
    Path(f"{path}.new").replace(path)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path)
    loosen(parser.parse_args().library.resolve())
