"""Parallel execution of kernels.

Numba's `parallel=True` triples the compile time of every function that its loop calls. There is therefore one parallel
loop, which calls kernels through a function pointer.
"""

import os
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cache, wraps
from types import FunctionType
from typing import Any

import numba
import numpy as np
import torch
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, register_jitable

from kau.engine.fused.jit import INNER_OPTIONS, compile_function, inline
from kau.engine.fused.lanes import I8, I64, Array
from kau.support.process import STATE

_ARGUMENT_BUFFER_WORDS = 512
"""The size of the buffer for a kernel's arguments, in 64-bit words."""
_WORKER_SIGNATURE = types.none, (types.voidptr, types.int64, types.int64)
_thread_state = threading.local()


@intrinsic
def _pack_arguments(typing_context: Any, function: Any, argument_buffer: Any, arguments: Any) -> Any:
    """Store `arguments` in `argument_buffer`, and return the address of a function that runs one worker."""
    kernel_signature = typing_context.resolve_function_type(function, (types.int64, types.int64, *arguments), {})

    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        arguments_type = values[2].type
        assert context.get_abi_sizeof(arguments_type) <= np.dtype(np.int64).itemsize * _ARGUMENT_BUFFER_WORDS
        buffer_pointer = context.make_array(argument_buffer)(context, builder, values[1]).data
        builder.store(values[2], builder.bitcast(buffer_pointer, arguments_type.as_pointer()))

        convention = context.call_conv
        name = builder.module.get_unique_name("work")
        worker_function = ir.Function(builder.module, convention.get_function_type(*_WORKER_SIGNATURE), name)
        worker_function.linkage = "internal"
        worker_builder = ir.IRBuilder(worker_function.append_basic_block())
        buffer_pointer, worker, worker_count = convention.get_arguments(worker_function)
        loaded_arguments = cgutils.unpack_tuple(
            worker_builder, worker_builder.load(worker_builder.bitcast(buffer_pointer, arguments_type.as_pointer()))
        )
        context.get_function(function, kernel_signature)(worker_builder, [worker, worker_count, *loaded_arguments])
        convention.return_native_none(worker_builder)
        return builder.ptrtoint(worker_function, I64)

    return types.int64(function, argument_buffer, arguments), generate_code


@intrinsic
def _call_worker(typing_context: Any, address: Any, argument_buffer: Any, worker: Any, worker_count: Any) -> Any:
    """Call the function at `address`, which `_pack_arguments` returned, for one worker."""

    def generate_code(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        worker_function = builder.inttoptr(
            values[0], context.call_conv.get_function_type(*_WORKER_SIGNATURE).as_pointer()
        )
        buffer_pointer = builder.bitcast(
            context.make_array(argument_buffer)(context, builder, values[1]).data, I8.as_pointer()
        )
        context.call_conv.call_function(builder, worker_function, *_WORKER_SIGNATURE, [buffer_pointer, *values[2:]])
        return context.get_dummy_value()

    return types.none(types.int64, argument_buffer, types.int64, types.int64), generate_code


_kernel: Any = None
"""A placeholder. `parallelize_kernel` binds it to a kernel in a copy of `_prepare_call`."""


def _prepare_call(argument_buffer: Array, arguments: Any) -> int:
    return _pack_arguments(_kernel, argument_buffer, arguments)


def _run_parallel_loop(address: int, argument_buffer: Array, worker_count: int) -> None:
    for worker in numba.prange(worker_count):
        _call_worker(address, argument_buffer, worker, worker_count)


def _run_worker(address: int, argument_buffer: Array, worker: int, worker_count: int) -> None:
    _call_worker(address, argument_buffer, worker, worker_count)


@cache
def _get_executor(process_id: int) -> ThreadPoolExecutor:
    """Return the thread pool of this process. A forked child does not inherit its parent's threads."""
    return ThreadPoolExecutor(numba.config.NUMBA_NUM_THREADS, "kau")


def _prepare_numba_threads(worker_count: int) -> bool:
    """Size Numba's thread pool for this Python thread, and return whether the pool is safe and fast to use."""
    if worker_count == 1 or STATE.is_forked or not STATE.has_wait_policy:
        return False
    if getattr(_thread_state, "worker_count", None) != worker_count:
        torch_thread_count = torch.get_num_threads()
        numba.set_num_threads(worker_count)
        # Starting Numba's OpenMP pool resets the count that it shares with torch.
        torch.set_num_threads(torch_thread_count)
        _thread_state.worker_count = worker_count
    # This layer aborts the process when two Python threads use it.
    return bool(numba.threading_layer() != "workqueue")


def _wait_for_workers(futures: list[Future[None]]) -> None:
    try:
        for future in futures:
            future.result()
    except BaseException:
        # The workers write to the caller's arrays, which must outlive them after an interrupt too.
        wait(futures)
        raise


def _run_workers(address: int, argument_buffer: Array, worker_count: int) -> None:
    if _prepare_numba_threads(worker_count):
        compile_function(_run_parallel_loop, parallel=True)(address, argument_buffer, worker_count)
        return
    run_worker = compile_function(_run_worker)
    futures = [
        _get_executor(os.getpid()).submit(run_worker, address, argument_buffer, worker, worker_count)
        for worker in range(1, worker_count)
    ]
    try:
        run_worker(address, argument_buffer, 0, worker_count)
    finally:
        _wait_for_workers(futures)


def get_worker_count() -> int:
    """Return the number of threads that kernels use: torch's thread count, limited to Numba's maximum."""
    return min(torch.get_num_threads(), numba.config.NUMBA_NUM_THREADS)


def parallelize_kernel(function: Callable[..., None]) -> Callable[..., None]:
    """Convert `function(worker, worker_count, *arguments)` to a function of `arguments` that runs all workers.

    `function` cannot raise, and can allocate only on its stack. It is compiled once for each class of the first of
    `arguments`, and the others must always have the same types.
    """
    register_jitable(**INNER_OPTIONS)(function)
    # A closure would be simpler, but Numba cannot load a closure from its cache.
    prepare_call = FunctionType(
        _prepare_call.__code__, {"_pack_arguments": _pack_arguments, "_kernel": function, "__name__": __name__}
    )

    @wraps(function)
    def run_kernel(*arguments: Any) -> None:
        worker_count = get_worker_count()
        argument_buffer = np.empty(_ARGUMENT_BUFFER_WORDS, np.int64)
        address = compile_function(prepare_call, f"{function.__name__}-{type(arguments[0]).__name__}")(
            argument_buffer, arguments
        )
        _run_workers(address, argument_buffer, worker_count)

    return run_kernel


@inline
def get_worker_range(worker: int, worker_count: int, count: int) -> tuple[int, int]:
    """Return the start and stop of the part of `range(count)` that is assigned to `worker`."""
    return count * worker // worker_count, count * (worker + 1) // worker_count
