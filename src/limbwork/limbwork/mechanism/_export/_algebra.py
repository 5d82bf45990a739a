"""Linear equations in up to three unknowns, solved by Cramer's rule as C."""

from collections.abc import Sequence
from typing import Any

from limbwork.mechanism._export._code import Block, Sum
from limbwork.mechanism._table import TO_JOINTS, TO_MOTORS

Matrix = Sequence[Sequence[Sum]]
MOST_UNKNOWNS = 3


def determinant(matrix: Matrix) -> Sum:
    if not matrix:
        return Sum(1.0)
    return sum((x * _cofactor(matrix, 0, j) for j, x in enumerate(matrix[0])), Sum())


def _cofactor(matrix: Matrix, i: int, j: int) -> Sum:
    minor = [[*row[:j], *row[j + 1 :]] for k, row in enumerate(matrix) if k != i]
    return determinant(minor) * (-1) ** (i + j)


def _columns(matrix: Matrix, columns: Sequence[int]) -> Matrix:
    return [[row[j] for j in columns] for row in matrix]


def _cancel(block: Block, matrix: Matrix, column: Sequence[Sum]) -> list[Sum]:
    """The x of matrix · x + column = 0."""
    scale = block.let("scale", f"1.0 / ({determinant(matrix)})")
    sums = (
        sum((x * block.let("minor", _cofactor(matrix, i, j)) for i, x in enumerate(column)), Sum())
        for j in range(len(matrix))
    )
    return [block.let("sum", -each) * scale for each in sums]


def named(name: str, size: int) -> Matrix:
    """A C array that holds a square matrix by rows."""
    return [[Sum(f"{name}[{i * size + j}]") for j in range(size)] for i in range(size)]


def inverse(size: int) -> Block:
    block, matrix = Block(), named("matrix", size)
    scale = block.let("scale", f"1.0 / ({determinant(matrix)})")
    for at in range(size * size):
        block.say(f"inverse[{at}] = ({_cofactor(matrix, at % size, at // size)}) * {scale};")
    return block


def newton_step(slopes: Matrix, plan: Any) -> Block:
    """Code that fills ``change``, for the unknowns that have no closed form."""
    block, closed = Block("loops", "change"), plan["closed"]
    # A loop with three rows would be the only one, so a rod's number is its row.
    rows = [i for i in range(len(slopes)) if i not in plan["loops"][:closed]]
    matrix = _columns([slopes[i] for i in rows], plan["unknowns"][closed : plan["count"]])
    for i, each in enumerate(_cancel(block, matrix, [Sum(f"loops->gap[{i}]") for i in rows])):
        block.say(f"change[{i}] = {each};")
    return block


def rates(slopes: Matrix, table: Any) -> Block:
    """Code that fills ``rates`` and ``volumes``, as the template for least squares does."""
    block, plans = Block("loops", "rates"), table["plans"]
    squares = [_columns(slopes, plan["unknowns"][: plan["count"]]) for plan in plans]
    for way in (TO_MOTORS, TO_JOINTS):
        block.say(f"volumes[{way}] = fabs({determinant(squares[way])});")
    for k, joint in enumerate(plans[TO_MOTORS]["given"][: table["dofs"]]):
        for i, each in enumerate(_cancel(block, squares[TO_MOTORS], [x[joint] for x in slopes])):
            block.say(f"rates[{k}][{i}] = {each};")
    return block
