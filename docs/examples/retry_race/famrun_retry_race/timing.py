"""The parameters of a contract."""

import attrs
from attrs.validators import ge, le

_TICKS = [ge(1), le(100)]


@attrs.frozen(kw_only=True)
class Timing:
    lands_at: int = attrs.field(default=2, validator=_TICKS)
    status_lag: int = attrs.field(default=1, validator=_TICKS)
    retry_delay: int = attrs.field(default=2, validator=_TICKS)
    deadline: int = attrs.field(default=6, validator=_TICKS)
    max_calls: int = attrs.field(default=6, validator=_TICKS)
