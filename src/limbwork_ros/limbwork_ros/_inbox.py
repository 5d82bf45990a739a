"""Subscriptions that never work through a backlog."""

import time
from collections.abc import Callable, Sequence
from typing import Any

from limbwork.mechanism import TICK
from limbwork_ros._node import LimbNode
from limbwork_ros._wire import Decoder, Sample

_LONGEST_WAIT = 0.1  # s; a shorter queue is worked off about as soon as it could be merged
_DEPTH = 1000  # deep, so that a rarely sent joint is not pushed out by the others in a stall
_CATCH_UP = 0.003  # s for DDS's own thread, which may have been stopped too, to hand over the rest
_CATCH_UP_ROUNDS = 10
_LIVE_TRAFFIC = 8  # messages in one round

Take = Callable[[Sample, float], None]
_TakeBytes = Callable[[bytes, float], None]


class Inbox:
    """Calls ``take(message, time)`` then ``answer(time)``, and ``watch(time)`` at each tick.

    After a stall all waiting messages are taken first, and only ``watch`` is called. Their time is
    then the stall's start, the earliest that they can have come, so no sender's clock is trusted.
    A stall is any real wait that outlasts one of the ``timeouts``, or a tenth of a second. The
    times that are handed out are the node's, which may be a simulator's.
    """

    def __init__(
        self,
        node: LimbNode,
        answer: Callable[[float], None],
        watch: Callable[[float], None],
        timeouts: Sequence[float] = (),
    ) -> None:
        self._node, self._answer, self._watch = node, answer, watch
        self._stall = min([_LONGEST_WAIT, *timeouts])
        self._sources: list[tuple[Any, _TakeBytes]] = []
        self._emptied_at, self._emptied_by_node = time.monotonic(), node.now()
        self.merged = 0
        node.every(TICK, self._tick)

    def subscribe(self, kind: type, topic: str, take_sample: Take) -> Any:
        decode = Decoder(kind).decode

        def take(message: bytes, now: float) -> None:
            take_sample(decode(message), now)

        def receive(message: bytes) -> None:
            if time.monotonic() - self._emptied_at > self._stall:
                self._catch_up([(take, message)])
            else:
                now = self._node.now()
                take(message, now)
                self._answer(now)

        subscription = self._node.subscribe(kind, topic, receive, _DEPTH, raw=True)
        self._sources.append((subscription, take))
        return subscription

    def _tick(self) -> None:
        started, now = time.monotonic(), self._node.now()
        waiting = self._drain()
        while time.monotonic() - self._emptied_at <= self._stall:
            if not waiting:
                self._emptied_at, self._emptied_by_node = started, now
                self._watch(self._node.now())
                return
            take, message = waiting.pop(0)
            take(message, now)
            self._answer(self._node.now())
        self._catch_up(waiting)

    def _catch_up(self, waiting: list[tuple[_TakeBytes, bytes]]) -> None:
        stalled_at = self._emptied_by_node
        for _ in range(_CATCH_UP_ROUNDS):
            time.sleep(_CATCH_UP)
            self._emptied_at, self._emptied_by_node = time.monotonic(), self._node.now()
            more = self._drain()
            waiting += more
            if len(more) < _LIVE_TRAFFIC:
                break
        self.merged += max(len(waiting) - 1, 0)
        for take, message in waiting:
            take(message, stalled_at)
        self._watch(self._node.now())

    def _drain(self) -> list[tuple[_TakeBytes, bytes]]:
        waiting = []
        for subscription, take in self._sources:
            with subscription.handle:
                for _ in range(_DEPTH):
                    taken = subscription.handle.take_message(subscription.msg_type, True)
                    if taken is None:
                        break
                    waiting.append((take, taken[0]))
        return waiting
