"""A pixel's three colours in one vector register, which LLVM does not arrange by itself."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

_LANES = ir.VectorType(ir.FloatType(), 4)


@intrinsic
def add_pixel(context: Any, sums: Any, values: Any, start: Any, weight: Any) -> Any:
    """Three float32 ``sums`` plus ``weight * values[start : start + 3]``. One more value is read, and not used."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        sums, values, start, weight = arguments
        data = context.make_array(signature.args[1])(context, builder, values).data
        address = builder.gep(data, [builder.zext(start, ir.IntType(64))])
        pixel = builder.load(builder.bitcast(address, _LANES.as_pointer()), align=4)
        total = weights = _LANES(ir.Undefined)
        for lane in range(4):
            weights = builder.insert_element(weights, weight, ir.IntType(32)(lane))
        for lane in range(3):
            total = builder.insert_element(total, builder.extract_value(sums, lane), ir.IntType(32)(lane))
        total = builder.fadd(total, builder.fmul(weights, pixel))
        colours = [builder.extract_element(total, ir.IntType(32)(lane)) for lane in range(3)]
        return context.make_tuple(builder, signature.return_type, colours)

    colours = types.UniTuple(types.float32, 3)
    return colours(colours, values, types.uint32, types.float32), generate
