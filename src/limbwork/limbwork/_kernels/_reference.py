"""A named tuple that routines pass by its address.

numba passes a tuple field by field, and an array as seven values or more. With two dozen arrays,
most of the code that it compiles would be there to hand them on.
"""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.imputils import impl_ret_borrowed
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import lower_getattr_generic, models, register_model

from limbwork._kernels._lanes import intrinsic_or


class ReferenceType(types.Type):
    def __init__(self, target: Any) -> None:
        self.target = target
        super().__init__(f"Reference({target})")

    @property
    def mangling_args(self) -> tuple[str, tuple[()]]:
        return "Reference", ()  # not all the fields, in the name of each routine


@register_model(ReferenceType)
class _ReferenceModel(models.PrimitiveModel):
    def __init__(self, manager: Any, reference: ReferenceType) -> None:
        pointer = manager.lookup(reference.target).get_value_type().as_pointer()
        super().__init__(manager, reference, pointer)


@infer_getattr
class _Fields(AttributeTemplate):
    key = ReferenceType

    def generic_resolve(self, reference: ReferenceType, name: str) -> Any:
        return dict(zip(reference.target.fields, reference.target, strict=True)).get(name)


@lower_getattr_generic(ReferenceType)
def _field(context: Any, builder: Any, reference: ReferenceType, address: Any, name: str) -> Any:
    at = reference.target.fields.index(name)
    value = builder.load(cgutils.gep_inbounds(builder, address, 0, at))
    return impl_ret_borrowed(context, builder, reference.target[at], value)


@intrinsic_or(lambda fields: fields)
def by_reference(_: Any, fields: Any) -> Any:
    """Stands in for ``fields``, which must be an argument of the calling kernel."""

    def emit(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return cgutils.alloca_once_value(builder, values[0])

    return ReferenceType(fields)(fields), emit
