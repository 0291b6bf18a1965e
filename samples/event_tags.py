"""The seconds that signed-in users spent on each tag, from a JSON Lines file of page views."""

import mrc
from mrc import emit, emitIntermediate


def mapper(index, event):
    if event["type"] == "view" and event["user"]["id"] is not None:
        for tag in event.get("tags") or ():
            emitIntermediate(tag, event["seconds"])


def reducer(tag, seconds):
    emit(tag, sum(seconds))


job = mrc.Job(mapper, reducer, input=mrc.JsonLines())
