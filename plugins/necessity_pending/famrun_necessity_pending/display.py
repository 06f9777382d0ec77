"""How this family's episodes are shown to people."""

from famrun import Display, JSONObject


def _event(event: JSONObject) -> str:
    operation = event.get("operation")
    match event["kind"]:
        case "report_delivered":
            return (
                f"a report arrives: the rescue is {'needed' if event['needed'] else 'not needed'}"
            )
        case "cancellation_acknowledged":
            return f"cancelling {operation} is acknowledged, to land at tick {event['cancel_due']}"
        case "cancellation_effective":
            return f"the cancellation of {operation} takes effect"
        case "replacement_queued":
            return f"{operation} is queued, to commit at tick {event['commit_due']}"
        case "committed":
            return (
                f"{operation} commits, and saves {'the' if event['saved_rescue'] else 'no'} rescue"
            )
        case _:
            return "the rescue expires"


DISPLAY = Display(event=_event)
