"""What keeps a run from being strict zero-shot."""

from vgse.store.reader import StoredRun


def departures(run: StoredRun) -> list[str]:
    """The names of the departures that apply to the run."""
    knowledge, images = run.summary("knowledge"), run.summary("segment")
    found = {
        "web-pretrained": knowledge["web_pretrained"],
        "imagenet-overlap": knowledge["imagenet_overlap"],
        "transductive": images["unlabelled"],
        "few-shot": images["example"],
    }
    return [name for name, applies in found.items() if applies]
