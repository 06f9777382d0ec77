"""Reading the first line of a record of an older format. No other line has changed its form."""

from famrun.common.strict_json import JSONObject
from famrun.contracts.fields import changes_in_name
from famrun.spec.record import FORMAT


def upgraded(header: JSONObject) -> JSONObject:
    """The same first line, as today's format would have it. It need not be well formed."""
    version = header.get("format")
    if type(version) is not int or not 1 <= version < FORMAT:
        return header
    header = header | {"format": FORMAT}
    if "deal" in header:  # Only an episode from `serve` or `play` had an identity, by this name.
        header["run"] = header.pop("deal")
    suite, name = header.get("suite"), header.get("contract")
    if isinstance(suite, dict) and isinstance(name, str) and "changes" not in suite:
        header["suite"] = suite | {"changes": changes_in_name(name)}
    return header
