"""The vectors' way of writing bytes: ASCII text or hex, with long repeats counted."""

import re

REPEAT = re.compile(rb"(.{1,8}?)\1{99,}+", re.DOTALL)
PLAIN = re.compile(rb"[ -~]*")


def part(data):
    return {"text": data.decode()} if PLAIN.fullmatch(data) else {"hex": data.hex()}


def pack(data):
    parts, at = [], 0
    for run in REPEAT.finditer(data):
        if run.start() > at:
            parts.append(part(data[at : run.start()]))
        parts.append({**part(run[1]), "times": len(run[0]) // len(run[1])})
        at = run.end()
    return [*parts, part(data[at:])] if at < len(data) else parts
