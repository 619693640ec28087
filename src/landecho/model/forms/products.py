"""Matrix products on blocks of samples.

BLAS would start threads of its own inside each worker, and its last bits may depend on a sample's place in the block.
Numba alone cannot keep a tile of sums in vector registers, so that one step is written in LLVM's terms.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from landecho.kernel import kernel

TILE_ROWS, _LANES, _VECTORS = 6, 8, 2  # twelve sums, which with their inputs fill sixteen registers
TILE_COLUMNS = _LANES * _VECTORS
BLOCK = 17 * TILE_COLUMNS  # samples; with an odd number of tiles, a block's rows fall on different lines of the cache


@kernel
def add_product(weights: np.ndarray, rows: np.ndarray, totals: np.ndarray) -> None:
    """totals += weights @ rows, in 32 bits. The last two are `BLOCK` wide, and may have rows to spare."""
    for column in range(0, BLOCK, TILE_COLUMNS):
        for row in range(0, len(weights), TILE_ROWS):
            _add_tile(weights, rows, totals, row, column)  # type: ignore[call-arg]


@intrinsic
def _add_tile(_: Any, weights: Any, rows: Any, totals: Any, row: Any, column: Any) -> Any:
    if any(each.dtype != types.float32 or each.ndim != 2 for each in (weights, rows, totals)):
        return None
    return types.void(weights, rows, totals, types.intp, types.intp), _tile_code


def _tile_code(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
    arrays = [
        (kind, context.make_array(kind)(context, builder, arguments[k])) for k, kind in enumerate(signature.args[:3])
    ]
    (weights, rows, totals), (first_row, first_column) = arrays, arguments[3:]
    vector, number = ir.VectorType(ir.FloatType(), _LANES), first_row.type

    def address(array: Any, *index: Any, of: Any = vector) -> Any:
        kind, struct = array
        return builder.bitcast(cgutils.get_item_pointer(context, builder, kind, struct, index), of.as_pointer())

    def in_all_lanes(value: Any) -> Any:
        alone = builder.insert_element(vector(None), value, number(0))
        return builder.shuffle_vector(alone, alone, ir.VectorType(ir.IntType(32), _LANES)(None))

    height, depth = cgutils.unpack_tuple(builder, weights[1].shape)
    last = builder.sub(height, number(1))
    # A tile that passes the last row does that row again, with the same result.
    wanted = [builder.add(first_row, number(k)) for k in range(TILE_ROWS)]
    own_rows = [builder.select(builder.icmp_signed("<", row, last), row, last) for row in wanted]
    columns = [builder.add(first_column, number(_LANES * k)) for k in range(_VECTORS)]
    targets = [[address(totals, row, column) for column in columns] for row in own_rows]
    sums = [[cgutils.alloca_once_value(builder, builder.load(each, align=4)) for each in row] for row in targets]
    with cgutils.for_range(builder, depth) as loop:
        inputs = [builder.load(address(rows, loop.index, column), align=4) for column in columns]
        for row, own_sums in zip(own_rows, sums, strict=True):
            weight = in_all_lanes(builder.load(address(weights, row, loop.index, of=ir.FloatType())))
            for values, total in zip(inputs, own_sums, strict=True):
                product = builder.fmul(weight, values, flags=["contract"])
                builder.store(builder.fadd(builder.load(total), product, flags=["contract"]), total)
    for own_sums, own_targets in zip(sums, targets, strict=True):
        for total, target in zip(own_sums, own_targets, strict=True):
            builder.store(builder.load(total), target, align=4)
