"""The C library: loading it, and its statuses, enumerations and structs in Python's terms."""

import errno
import os
import re
from typing import Any

DEBIAN_PACKAGES = {
    "libopenblas": "libopenblas0",
    "liblapacke": "liblapacke",
    "libjansson": "libjansson4",
    "liblbfgs": "liblbfgs0",
    "libgomp": "libgomp1",
    "libz": "zlib1g",
    "libcsv": "libcsv3",
    "libunistring": "libunistring2",
    "libprotobuf-c": "libprotobuf-c1",
}


def with_advice(message: str) -> str:
    """Names the package for a library that the system's loader did not find."""
    for library, package in DEBIAN_PACKAGES.items():
        if f"{library}.so" in message and "cannot open shared object" in message:
            return f"nnblas needs the system's {library} (on Debian: {package}): {message}"
    return message


try:
    from ._header import ffi as ffi
    from ._header import lib as lib
except ImportError as error:
    raise ImportError(with_advice(str(error))) from None

EXCEPTIONS: dict[int, type[Exception]] = {
    lib.NNB_NO_MEMORY: MemoryError,
    lib.NNB_UNAVAILABLE: RuntimeError,
    lib.NNB_DIVERGED: FloatingPointError,
}


def text_of(pointer: Any) -> str:
    return str(ffi.string(pointer).decode(errors="replace"))


VERSION = text_of(lib.nnb_get_backend().version)


def in_python_words(message: str) -> str:
    """NNB_LM is "lm", as an option is given here."""
    message = message.replace("NNB_NONE", "None").replace("NNB_AUTOMATIC", "-1")
    return re.sub(r"\bNNB_([A-Z_]+)", lambda m: f'"{m[1].lower()}"', message)


def exception_for(status: int) -> Exception:
    """A message about a file quotes the user's text, and names no constants."""
    message = text_of(lib.nnb_last_error())
    if status == lib.NNB_IO_ERROR:
        codes = [code for code in errno.errorcode if message.endswith(": " + os.strerror(code))]
        return OSError(*codes[:1], message)
    if status == lib.NNB_BAD_FILE:
        return ValueError(message)
    return EXCEPTIONS.get(status, ValueError)(in_python_words(message))


def check(status: int) -> None:
    if status != lib.NNB_OK:
        raise exception_for(status)


def c_string(text: str | os.PathLike[str]) -> bytes:
    encoded = os.fsencode(text)
    if b"\0" in encoded:
        raise ValueError(f"{text!r} holds a null character")
    return encoded


def names_of(enumeration: Any) -> dict[int, str]:
    """NNB_LEAKY_RELU is "leaky_relu", and NNB_STOP_CONVERGED is "converged"."""
    prefix = enumeration.cname.removeprefix("enum ").upper() + "_"
    return {
        value: name.removeprefix(prefix).removeprefix("NNB_").lower()
        for value, name in enumeration.elements.items()
    }


def value_of(enumeration: Any, name: object, what: str) -> int:
    names = names_of(enumeration)
    for value, known in names.items():
        if known == str(name).lower().replace("-", "_"):
            return value
    raise ValueError(f"{what} is {name!r}; it can be {', '.join(sorted(names.values()))}")


def fields_of(struct: Any) -> dict[str, Any]:
    """Its values, by their names in Python."""
    values = {}
    for name, field in ffi.typeof(struct).fields:
        value = getattr(struct, name)
        if field.type.kind == "enum":
            value = names_of(field.type)[value]
        elif field.type.kind == "array":
            value = text_of(value)
        values[name.replace("lambda", "lambda_")] = value
    return values


def address_of(pointer: Any) -> int:
    return int(ffi.cast("uintptr_t", pointer))
