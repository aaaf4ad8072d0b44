"""Processor instructions that numba does not reach by itself. Only kernels can call them."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .arrays import Array
from .compiling import kernel

CACHE_LINE_BITS = 512


@intrinsic  # type: ignore[untyped-decorator]
def add_scaled(typing: Any, table: Any, row: Any, four: Any, factor: Any) -> Any:
    """table[row] += four × factor, for rows of four float32, in one SIMD step. numba alone takes four."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        cells, position, numbers, scale = arguments
        lanes = ir.VectorType(ir.FloatType(), 4)
        added = scales = ir.Constant(lanes, ir.Undefined)
        for lane in range(4):
            added = builder.insert_element(added, builder.extract_value(numbers, lane), ir.IntType(32)(lane))
            scales = builder.insert_element(scales, scale, ir.IntType(32)(lane))
        first = builder.bitcast(context.make_array(table)(context, builder, cells).data, lanes.as_pointer())
        address = builder.gep(first, [position])
        builder.store(
            builder.fadd(builder.load(address, align=4), builder.fmul(added, scales)), address, align=4
        )

    return types.void(table, types.intp, types.UniTuple(types.float32, 4), types.float32), build


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(typing: Any, array: Any, start: Any, stop: Any) -> Any:
    """Start loading a span of a contiguous array. A history's rows lie far apart, so each would stall."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        pointer, number = ir.IntType(8).as_pointer(), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer, number, number, number])
        instruction = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        first = context.make_array(array)(context, builder, arguments[0]).data
        line = context.get_constant(types.intp, CACHE_LINE_BITS // array.dtype.bitwidth)
        with cgutils.for_range_slice(builder, *arguments[1:], line) as (position, _):
            address = builder.bitcast(builder.gep(first, [position]), pointer)
            builder.call(instruction, [address, number(0), number(3), number(1)])  # to read, keep, as data

    return types.void(array, types.intp, types.intp), build


@intrinsic  # type: ignore[untyped-decorator]
def ones(typing: Any, word: Any) -> Any:
    """The number of bits that are set."""
    return word(word), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


@kernel(inline=True)
def prefetch_row(matrix: Array, row: int) -> None:
    prefetch(matrix, row * matrix.shape[-1], (row + 1) * matrix.shape[-1])
