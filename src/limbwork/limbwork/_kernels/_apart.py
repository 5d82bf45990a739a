"""Large functions that kernels call by address, as a program calls a shared library.

A kernel is compiled with all its parts, so one that takes seconds would cost them again in each of
the dozen kernels that call it.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import binding
from numba.core import cgutils, types
from numba.extending import intrinsic

from limbwork._kernels._compile import COMPILED


def apart(function: Any, result: Any, *arguments: Any) -> tuple[Any, Callable[[], None]]:
    """What kernels call in place of a `subroutine` of these numba types; and what loads it.

    Give the second to `implement`, which has it called before any such kernel is.
    """
    if not COMPILED:
        return function, lambda: None
    dispatcher: Any = function.alone
    symbol = f"{function.__module__}.{function.__name__}"

    def load() -> None:
        dispatcher.compile(arguments)
        compiled = dispatcher.overloads[arguments]
        if compiled.signature.return_type != result:
            raise TypeError(f"{symbol} returns {compiled.signature.return_type}, not {result}")
        address = compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)
        binding.add_symbol(symbol, address)

    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        calls, given = context.call_conv, cgutils.unpack_tuple(builder, values[0])
        kind = calls.get_function_type(result, arguments)
        callee = cgutils.get_or_insert_function(builder.module, kind, symbol)
        status, value = calls.call_function(builder, callee, result, arguments, given)
        with cgutils.if_unlikely(builder, status.is_error):
            calls.return_status_propagate(builder, status)
        return value

    @intrinsic
    def call(_: Any, *given: Any) -> Any:
        if given == arguments:
            return result(types.StarArgTuple.from_types(given)), generate
        return None

    return call, load
