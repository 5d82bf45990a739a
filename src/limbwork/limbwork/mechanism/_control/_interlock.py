"""Whether commands may be followed: enabled, disabled, or stopped by a latched fault."""

Fault = tuple[str, int | str]  # its kind, and its limb or joint


class Interlock:
    """A fault disables, `reset` clears it, and only `enable` starts again.

    Attributes:
        latching: Whether faults are latched. Otherwise each ends with its cause.
        engaged: Whether a command has been followed since `enable`. Until then, nothing is lost
            by an input that is missing or bad.
    """

    def __init__(self, *, latching: bool = False, enabled: bool = True) -> None:
        self.latching, self.enabled, self.engaged = latching, enabled, False
        self.fault: Fault | None = None

    def trip(self, kind: str, subject: int | str) -> None:
        """Latch the first fault. The supervisor then disables, before its next output."""
        if self.latching and self.engaged and self.fault is None:
            self.fault = kind, subject

    def enable(self, obstacles: list[Fault]) -> list[Fault]:
        """Enable, or return what forbids it."""
        obstacles = [self.fault] if self.fault else obstacles
        self.enabled = not obstacles
        return obstacles

    def disable(self) -> None:
        self.enabled = self.engaged = False

    def reset(self) -> None:
        self.fault = None
