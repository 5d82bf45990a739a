"""A kernel and its parts, compiled as one program.

numba optimises every function with all that it calls, and makes machine code of it. So a part that
lies ten calls deep would be compiled eleven times. Here a part stays as it was lowered, and only
the kernel is optimised, with its parts private to it.
"""

from types import SimpleNamespace
from typing import Any

from llvmlite import binding, ir
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _Library(JITCodeLibrary):
    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def link_parts(self, module: Any) -> list[Any]:
        """Put into ``module`` all that this library calls, and list the functions that came."""
        own = {each.name for each in module.functions if not each.is_declaration}
        libraries = [self]
        for library in libraries:
            if library is self or isinstance(library, _Part):
                called = dict.fromkeys(library._linking_libraries)
                libraries += [each for each in called if each not in libraries]
        # The others come last, since only those of their functions are taken that are called.
        for library in sorted(libraries[1:], key=lambda each: not isinstance(each, _Part)):
            is_part = isinstance(library, _Part)
            code = library._final_module if is_part else library._get_module_for_linking()
            module.link_in(code, preserve=True)
        return [x for x in module.functions if not x.is_declaration and x.name not in own]


class _Part(_Library):
    @property
    def codegen(self) -> Any:
        return SimpleNamespace(set_env=lambda *_: None)  # there is no machine code to hold one

    def finalize(self) -> None:
        self._finalized = True

    def _get_module_for_linking(self) -> Any:
        """For a caller that numba compiles in its own way, such as a plain overload."""
        self.link_parts(module := self._final_module.clone())
        for function in module.functions:
            if not function.is_declaration and function.linkage == binding.Linkage.external:
                function.linkage = binding.Linkage.linkonce_odr
        return module


class _Whole(_Library):
    def finalize(self) -> None:
        for function in self.link_parts(self._final_module):
            if function.name.startswith("_ZN"):  # not the runtime's, which numba prunes by name
                function.linkage = binding.Linkage.internal
        self._linking_libraries.clear()
        super().finalize()
        # What the cache keeps beside the machine code. Of that, loading needs only the names.
        names = ir.Module()
        for function in self._final_module.functions:
            if not function.is_declaration and function.linkage == binding.Linkage.external:
                stub = ir.Function(names, ir.FunctionType(ir.VoidType(), ()), function.name)
                ir.IRBuilder(stub.append_basic_block()).ret_void()
        self._shared_module = binding.parse_assembly(str(names))


class _Compiler(Compiler):
    library: Any

    def compile_extra(self, function: Any) -> Any:
        self.state.library = self.library(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


class PartCompiler(_Compiler):
    library = _Part


class KernelCompiler(_Compiler):
    library = _Whole
