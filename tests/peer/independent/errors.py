"""The two ways in which reading a message fails."""


class Refused(Exception):
    """The message breaks a rule. `reason` is what a caller reports for it."""

    def __init__(self, reason):
        super().__init__(reason)
        self.reason = reason


class Cut(Exception):
    """The body ended before the last byte of its final chunk."""


def require(condition, reason):
    if not condition:
        raise Refused(reason)
