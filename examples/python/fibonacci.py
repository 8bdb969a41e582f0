"""Builds a function with llvmlite's IR builder, and runs it through coldcast's C API.

    cargo build --release -p coldcast-capi
    python3 examples/python/fibonacci.py target/release/libcoldcast.so

Only `llvmlite.ir` is used, which is plain Python and loads no LLVM.
"""

import ctypes
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import CDLL, CFUNCTYPE, POINTER, byref, c_char_p, c_int64, c_size_t, c_void_p

from llvmlite import ir  # type: ignore[import-untyped]


class Module(ctypes.Structure):
    _fields_ = (("name", c_char_p), ("bytes", c_char_p), ("length", c_size_t))


def open_library(path: str) -> CDLL:
    library = CDLL(path)
    # A message is a `c_void_p`, because a `c_char_p` would be copied and could not be freed.
    for function in library.coldcast_jit_new, library.coldcast_jit_add, library.coldcast_loaded_symbol:
        function.restype = c_void_p
    for function in library.coldcast_free, library.coldcast_jit_free, library.coldcast_loaded_free:
        function.restype, function.argtypes = None, [c_void_p]
    library.coldcast_jit_add.argtypes = [c_void_p, POINTER(Module), c_size_t, c_char_p, POINTER(c_void_p)]
    library.coldcast_loaded_symbol.argtypes = [c_void_p, c_char_p]
    return library


@contextmanager
def compiled(library: CDLL, module: ir.Module, name: str) -> Iterator[int]:
    """The address of one of the module's functions, which is valid inside the `with` block."""
    text = str(module).encode()
    jit, loaded = library.coldcast_jit_new(), c_void_p()
    error = library.coldcast_jit_add(jit, Module(module.name.encode(), text, len(text)), 1, b"level=2", byref(loaded))
    try:
        if error:
            raise ValueError(ctypes.string_at(error).decode())
        yield library.coldcast_loaded_symbol(loaded, name.encode())
    finally:
        library.coldcast_free(error)
        library.coldcast_loaded_free(loaded)
        library.coldcast_jit_free(jit)


def fibonacci_module() -> ir.Module:
    i64 = ir.IntType(64)
    module = ir.Module("fibonacci")
    function = ir.Function(module, ir.FunctionType(i64, [i64]), "fibonacci")
    builder = ir.IRBuilder(function.append_basic_block("entry"))
    (n,) = function.args
    with builder.if_then(builder.icmp_signed("<", n, i64(2))):
        builder.ret(n)
    first, second = (builder.call(function, [builder.sub(n, i64(back))]) for back in (1, 2))
    builder.ret(builder.add(first, second))
    return module


def main() -> None:
    with compiled(open_library(sys.argv[1]), fibonacci_module(), "fibonacci") as address:
        print(CFUNCTYPE(c_int64, c_int64)(address)(30))


if __name__ == "__main__":
    main()
