"""Turns a fuzzer's bytes into decisions, so that a small change to one is small in the other."""

import io
from random import Random


class Choices(Random):
    """Once the bytes run out, every choice is the first."""

    def __init__(self, data):
        super().__init__(0)
        self._data = io.BytesIO(data)

    def getrandbits(self, count):
        return int.from_bytes(self._data.read((count + 7) // 8), "little") % (1 << count)

    def random(self):
        return self.getrandbits(16) / (1 << 16)

    def one_in(self, count):
        return self.randrange(count) == count - 1

    def some(self, most):
        return range(self.randint(1, most))
