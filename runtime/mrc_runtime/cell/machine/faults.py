"""Ways in which a program can break the machine's rules. Each is a fault in that program."""


class HardwareFault(Exception):
    """An operation that the hardware refuses."""


class Hazard(HardwareFault):
    """A use of local store that races with a transfer. Real hardware would give wrong data."""


class LocalStoreFull(HardwareFault):
    """More code and data than a local store holds."""
