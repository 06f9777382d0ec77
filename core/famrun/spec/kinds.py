"""Records that are not episodes. famrun checks their chain, and a plugin says what they mean."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, Protocol

import attrs

from famrun.common.strict_json import JSONObject
from famrun.spec.record import Mismatch
from famrun.spec.result import Verdict


@attrs.frozen
class RecordKind:
    """A kind of record that a plugin writes and reads.

    `name` is the `kind` of a record's first line, and `format` is the newest that can be read.
    `target` names a Reader as `module:attribute`. It is imported only when it is used.
    """

    name: str
    format: int
    target: str


@attrs.frozen(kw_only=True)
class OtherRecord:
    """A stored record of a plugin's kind. If it fails replay, it has no `bodies`."""

    kind: str
    path: str
    verdict: Verdict
    bodies: Sequence[JSONObject] = ()
    notes: Sequence[str] = ()


class Shown(NamedTuple):
    """What a Reader has to show, as `lines` for the terminal, as `json`, and as `html`.

    `html` goes into the page as it is, so escape its text. `verdict` has a few plain sentences for
    the top of the page.
    """

    lines: Sequence[str]
    json: JSONObject
    html: str = ""
    verdict: Sequence[str] = ()


class Reader(Protocol):
    """What a plugin knows of its own kind of record.

    It may also have `notes(bodies)`, which gives sentences for replay to print of a sound record.
    """

    # The schema of each kind of line, without the fields of the chain. The last closes a record.
    schemas: Mapping[str, JSONObject]

    def verify(self, bodies: Sequence[JSONObject]) -> Mismatch | None:
        """Work out again whatever the record concludes, and say where it differs."""

    def explain(self, record: OtherRecord) -> Shown:
        """Describe one record, for `famrun explain`."""

    def summarise(self, records: Sequence[OtherRecord]) -> Shown:
        """Sum up some records, for `famrun report`. No two are copies of each other."""
