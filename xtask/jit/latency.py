"""Prints the median seconds that coldcast and llvmlite take from text to a function pointer, as JSON.

Usage: latency.py LIBRARY FILE LEVEL. Each keeps one JIT for all rounds, and only what makes the pointer is timed.
"""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from ctypes import CDLL, CFUNCTYPE, Structure, byref, c_char_p, c_int32, c_int64, c_size_t, c_void_p, string_at
from pathlib import Path
from statistics import median
from time import perf_counter

from llvmlite import binding as llvm  # type: ignore[import-untyped]

ROUNDS = 300
QUERY = CFUNCTYPE(c_int64, c_void_p, c_int64, c_int64, c_int64)

# Takes a text and the name of its function, and lends that function's address.
Compiler = Callable[[str, str], AbstractContextManager[int]]


class Module(Structure):
    _fields_ = (("name", c_char_p), ("bytes", c_char_p), ("length", c_size_t))


def coldcast(path: str, level: int) -> Compiler:
    library = CDLL(path)
    for function in library.coldcast_jit_new, library.coldcast_jit_add, library.coldcast_loaded_symbol:
        function.restype = c_void_p
    jit, options = c_void_p(library.coldcast_jit_new()), f"level={level}".encode()

    @contextmanager
    def compiled(text: str, name: str) -> Iterator[int]:
        module, loaded = Module(None, text.encode(), len(text)), c_void_p()
        if error := library.coldcast_jit_add(jit, byref(module), c_size_t(1), options, byref(loaded)):
            sys.exit(string_at(error).decode())
        yield library.coldcast_loaded_symbol(loaded, name.encode())
        library.coldcast_loaded_free(loaded)

    return compiled


def llvmlite(level: int) -> Compiler:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    machine = llvm.Target.from_default_triple().create_target_machine(opt=level)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), machine)

    @contextmanager
    def compiled(text: str, name: str) -> Iterator[int]:
        module = llvm.parse_assembly(text)
        if level:
            builder = llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options(speed_level=level))
            builder.getModulePassManager().run(module, builder)
        engine.add_module(module)
        engine.finalize_object()
        yield engine.get_function_address(name)
        engine.remove_module(module)

    return compiled


def measure(compiler: Compiler, text: str) -> tuple[float, set[int]]:
    """The median time, and the results of the compiled functions."""
    times, results = [], set()
    column = (c_int32 * 100)(*range(-50, 50))
    for number in range(ROUNDS):
        name = f"query{number}"
        renamed = text.replace("@query", f"@{name}")
        start = perf_counter()
        with compiler(renamed, name) as address:
            times.append(perf_counter() - start)
            results.add(QUERY(address)(column, len(column), -20, 30))
    return median(times), results


def main() -> None:
    library, text, level = sys.argv[1], Path(sys.argv[2]).read_text(), int(sys.argv[3])
    (ours, found), (theirs, expected) = measure(coldcast(library, level), text), measure(llvmlite(level), text)
    if found != expected:
        sys.exit(f"coldcast's code gives {found}, and llvmlite's {expected}")
    print(json.dumps([ours, theirs]))


if __name__ == "__main__":
    main()
