"""Makes the package's declarations from nnblas.h. usage: generate.py HEADER FOLDER

_header.c is cffi's module of all the library's types and functions. _records.py gives type checkers
the fields of the options and of what a fit reports."""

import re
import sys
from pathlib import Path
from typing import Any

import cffi

HELPERS = "static const nnb_fit_options FIT_DEFAULTS"

# Fields that the package sets itself, or gives another form.
OPTIONS_LEFT_OUT = {"size", "user", "ranks", "architecture", "trials", "progress", "residuals"}


def declarations(header: Path) -> str:
    """The header without its macros, and without the part at its end that is for compilers."""
    text = header.read_text(encoding="utf-8").split("/* ---- nnb_rows")[0]
    text = re.sub(r"/\*.*?\*/", "", text, flags=re.DOTALL).replace("\\\n", "")
    text = re.sub(r"#ifdef __cplusplus.*?#endif", "", text, flags=re.DOTALL)
    return re.sub(r"^#.*|NNB_API|NNB_UNREAD_", "", text, flags=re.MULTILINE)


def annotation(ctype: Any) -> str:
    if ctype.kind in ("enum", "array"):
        return "str"
    if ctype.kind == "struct":
        return "ArrayLike | None"
    return "float | None" if ctype.cname in ("double", "float") else "int | None"


def fields(ffi: cffi.FFI, struct: str, left_out: set[str]) -> str:
    return "".join(
        f"    {name.replace('lambda', 'lambda_')}: {annotation(field.type)}\n"
        for name, field in ffi.typeof(struct).fields
        if name not in left_out
    )


def records(ffi: cffi.FFI) -> str:
    text = (
        '"""Generated from nnblas.h, which explains each field."""\n\n'
        "from dataclasses import dataclass\nfrom typing import TypedDict\n\n"
        "from numpy.typing import ArrayLike\n\n\nclass Options(TypedDict, total=False):\n"
        + fields(ffi, "nnb_fit_options", OPTIONS_LEFT_OUT)
    )
    for name, struct, left_out in (
        ("Progress", "nnb_progress", set()),
        ("Trial", "nnb_trial", set()),
        ("Figures", "nnb_fit_report", {"trials"}),
    ):
        members = fields(ffi, struct, left_out).replace(" | None", "")
        text += f"\n\n@dataclass(frozen=True)\nclass {name}:\n{members}"
    return text


def main(header: Path, folder: Path) -> None:
    ffi = cffi.FFI()
    ffi.cdef(declarations(header))
    ffi.cdef(declarations(Path(__file__).with_name("throttle.h")) + HELPERS + ";")
    ffi.set_source("nnblas._header", f'#include "throttle.h"\n{HELPERS} = NNB_FIT_DEFAULTS;')
    ffi.emit_c_code(str(folder / "_header.c"))
    (folder / "_records.py").write_text(records(ffi), encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
