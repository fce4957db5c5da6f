"""A bounded buffer for a program's output."""


class Output:
    """Of more than `limit` bytes, the start and the end are kept."""

    def __init__(self, limit: int = 2**26) -> None:
        self._half = limit // 2
        self._head = bytearray()
        self._tail = bytearray()
        self._dropped = 0
        self.received = 0  # bytes, in all

    def add(self, data: bytes) -> None:
        self.received += len(data)
        room = self._half - len(self._head)
        self._head += data[:room]
        self._tail += data[room:]
        if (excess := len(self._tail) - self._half) > 0:
            self._dropped += excess
            del self._tail[:excess]

    def take(self) -> str:
        """All that came since the last call."""
        gap = f"\n[{self._dropped:,} bytes were not kept]\n".encode() if self._dropped else b""
        text = (self._head + gap + self._tail).decode("utf-8", "replace")
        self._head = bytearray()
        self._tail = bytearray()
        self._dropped = 0
        return text
