"""LLVM's side: IR to object code for this processor, and object code into this process.

Everything compiled has one entry point, `int64 entry(int64 *frame)`.
"""

import ctypes
import functools
import itertools
from collections.abc import Callable

import llvmlite.binding as llvm

ENTRY = "entry"

_Entry = ctypes.CFUNCTYPE(ctypes.c_int64, ctypes.c_void_p)
_library_numbers = itertools.count()


@functools.cache
def processor() -> tuple[str, str, str]:
    """Return this processor's triple, name and features."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    features = llvm.get_host_cpu_features().flatten()
    return llvm.get_process_triple(), llvm.get_host_cpu_name(), features


def lanes() -> int:
    """Return how many doubles this processor's widest vector holds."""
    features = processor()[2].split(",")
    return 8 if "+avx512f" in features else 4 if "+avx" in features else 2


def registers() -> int:
    """Return how many vector registers this processor has at least."""
    return 32 if {"+avx512f", "+neon"} & set(processor()[2].split(",")) else 16


def _target_machine(level: int) -> llvm.TargetMachine:
    triple, name, features = processor()
    target = llvm.Target.from_triple(triple)
    return target.create_target_machine(name, features, opt=level, reloc="pic", codemodel="small")


def object_code(source: str, *, entry: str = ENTRY, optimise: bool = False) -> bytes:
    """Return the object code of LLVM IR, exporting the function `entry` alone.

    Expression graphs need no `optimise`: they arrive simplified, and the passes are slow on them.
    """
    machine = _target_machine(2 if optimise else 1)
    module = llvm.parse_assembly(source)
    module.triple = machine.triple
    module.data_layout = str(machine.target_data)
    module.get_function(entry).name = ENTRY
    for symbol in (*module.functions, *module.global_variables):
        if symbol.name != ENTRY and not symbol.is_declaration:
            symbol.linkage = llvm.Linkage.internal
    module.verify()
    if optimise:
        tuning = llvm.create_pipeline_tuning_options(speed_level=2)
        # The loops are a few elements long, so a vector prologue costs more than it saves.
        tuning.loop_vectorization = tuning.loop_unrolling = False
        builder = llvm.create_pass_builder(machine, tuning)
        builder.getModulePassManager().run(module, builder)
    return bytes(machine.emit_object(module))


@functools.cache
def _linker() -> llvm.LLJIT:
    return llvm.create_lljit_compiler(_target_machine(0), suppress_errors=True)


@functools.cache
def _library(code: bytes) -> llvm.ResourceTracker:
    """Link `code` once. The cache keeps it mapped for as long as the process lives."""
    builder = llvm.JITLibraryBuilder().add_object_img(code).add_current_process()
    return builder.export_symbol(ENTRY).link(_linker(), f"poise{next(_library_numbers)}")


def load(code: bytes) -> tuple[int, Callable[[int], int]]:
    """Return the address of `code`'s entry point, and a function that calls it on a frame."""
    address = _library(code)[ENTRY]
    return address, _Entry(address)
