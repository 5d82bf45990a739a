"""The rod-length equation, in bare arithmetic that compiles on floats and also runs on tensors.

For each motor, F = |tip(θ) - anchor(pitch, roll)|² - rod² = A cos θ + B sin θ - K = 0. ``motor``
is a row of `_table.MOTOR`, whose frame has the pitch axis along y. ``turn`` is
(cos pitch, sin pitch, cos roll, sin roll).
"""

from typing import Any

from limbwork._kernels import formula

Vector = tuple[Any, Any, Any]
Pair = tuple[Any, Any]
Matrix = tuple[Pair, Pair]
Turn = tuple[Any, Any, Any, Any]


@formula
def around(circle: Any, cos: Any, sin: Any) -> Vector:
    """A point on a circle."""
    return (
        circle.centre.x + circle.cos.x * cos + circle.sin.x * sin,
        circle.centre.y + circle.cos.y * cos + circle.sin.y * sin,
        circle.centre.z + circle.cos.z * cos + circle.sin.z * sin,
    )


@formula
def along(circle: Any, cos: Any, sin: Any) -> Vector:
    """The derivative of `around` by the angle."""
    return (
        circle.sin.x * cos - circle.cos.x * sin,
        circle.sin.y * cos - circle.cos.y * sin,
        circle.sin.z * cos - circle.cos.z * sin,
    )


@formula
def pitched(point: Vector, turn: Turn) -> Vector:
    x, y, z = point
    return turn[0] * x + turn[1] * z, y, turn[0] * z - turn[1] * x


@formula
def anchor_at(motor: Any, turn: Turn) -> Vector:
    return pitched(around(motor.anchor, turn[2], turn[3]), turn)


@formula
def coefficients(motor: Any, turn: Turn) -> Vector:
    """A, B and K."""
    crank = motor.crank
    x, y, z = anchor_at(motor, turn)
    x, y, z = crank.centre.x - x, crank.centre.y - y, crank.centre.z - z
    return (
        2.0 * (x * crank.cos.x + y * crank.cos.y + z * crank.cos.z),
        2.0 * (x * crank.sin.x + y * crank.sin.y + z * crank.sin.z),
        motor.rod_squared - motor.radius_squared - (x * x + y * y + z * z),
    )


@formula
def closure(motor: Any, turn: Turn, cos: Any, sin: Any) -> tuple[Any, Any, Any, Any]:
    """F, and its derivatives by pitch, roll and θ, for a crank at (cos θ, sin θ)."""
    anchor, tip = anchor_at(motor, turn), around(motor.crank, cos, sin)
    x, y, z = tip[0] - anchor[0], tip[1] - anchor[1], tip[2] - anchor[2]
    rolling = pitched(along(motor.anchor, turn[2], turn[3]), turn)
    cranking = along(motor.crank, cos, sin)
    return (
        x * x + y * y + z * z - motor.rod_squared,
        2.0 * (z * anchor[0] - x * anchor[2]),
        -2.0 * (x * rolling[0] + y * rolling[1] + z * rolling[2]),
        2.0 * (x * cranking[0] + y * cranking[1] + z * cranking[2]),
    )


@formula
def newton_step(leg: Any, turn: Turn, cranks: Turn) -> Vector:
    """The step in pitch and roll towards closing both rods, and the grip.

    The grip is det ∂F/∂(pitch, roll) over its value at neutral. At zero the foot can move while
    the motors stand still; below zero it has folded through that singularity.
    """
    gap_a, pitch_a, roll_a, _ = closure(leg.a, turn, cranks[0], cranks[1])
    gap_b, pitch_b, roll_b, _ = closure(leg.b, turn, cranks[2], cranks[3])
    determinant = pitch_a * roll_b - roll_a * pitch_b
    return (
        (roll_a * gap_b - roll_b * gap_a) / determinant,
        (pitch_b * gap_a - pitch_a * gap_b) / determinant,
        determinant * leg.grip_scale,
    )


@formula
def jacobian_at(leg: Any, turn: Turn, cranks: Turn) -> Matrix:
    """d(θa, θb) / d(pitch, roll), by rows, for cranks at (cos θa, sin θa, cos θb, sin θb)."""
    _, pitch_a, roll_a, crank_a = closure(leg.a, turn, cranks[0], cranks[1])
    _, pitch_b, roll_b, crank_b = closure(leg.b, turn, cranks[2], cranks[3])
    return (-pitch_a / crank_a, -roll_a / crank_a), (-pitch_b / crank_b, -roll_b / crank_b)


@formula
def times(matrix: Matrix, vector: Pair) -> Pair:
    (a, b), (c, d) = matrix
    return a * vector[0] + b * vector[1], c * vector[0] + d * vector[1]


@formula
def transposed(matrix: Matrix) -> Matrix:
    (a, b), (c, d) = matrix
    return (a, c), (b, d)


@formula
def inverse(matrix: Matrix) -> Matrix:
    (a, b), (c, d) = matrix
    scale = 1.0 / (a * d - b * c)
    return (d * scale, -b * scale), (-c * scale, a * scale)


@formula
def cone_step(leg: Any, turn: Turn, direction: Pair) -> Any:
    """Newton's step towards the cone, where cos tilt = cos pitch · cos roll, along a ray.

    It works on sin² tilt, which stays exact for small tilts.
    """
    sine_squared = turn[1] * turn[1] + (turn[0] * turn[3]) ** 2
    slope = direction[0] * turn[1] * turn[2] + direction[1] * turn[0] * turn[3]
    return (leg.tilt_sine_squared - sine_squared) / (2.0 * turn[0] * turn[2] * slope)
