"""What a client and an app can see of one exchange, and which differences the manual allows."""

import json
import re
from fnmatch import fnmatch
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote, urljoin

MANUAL = Path(__file__).parents[2] / "docs/agents.md"
HEADING = "## What differs from a direct request"


def observe(way, case):
    """Each visible fact, under a key of its part and its name."""
    way.http.cookies.clear()
    url = way.url + case.target
    with way.http.stream(case.method, url, **case.request) as response:
        body = b"".join(response.iter_raw())
    assert "x-seen" in response.headers, f"the app did not answer: {response.status_code} {body}"
    seen = json.loads(unquote(response.headers.pop("x-seen")))
    facts = {("Status", ""): response.status_code, ("Content", ""): body}
    facts["Request line", ""] = seen["method"], seen["target"]
    for part, headers in ("Request", seen["headers"]), ("Response", response.headers.multi_items()):
        for name, value in headers:
            facts.setdefault((f"{part} header", name), []).append(value)
    if case.names_the_agent:
        # A body that may differ takes its length with it.
        facts.pop(("Response header", "content-length"), None)
        facts["Body", ""] = facts.pop(("Content", ""))
    if location := response.headers.get("location"):
        # However it is written, it must lead to the same place below the app.
        base = way.public_url or way.url
        facts["Destination", ""] = urljoin(base + case.target, location).removeprefix(base)
    return facts


class Allowance(NamedTuple):
    part: str
    pattern: str
    where: str

    def covers(self, key, route_parts):
        part, name = key
        is_on_route = self.where == "All" or self.where in route_parts
        return is_on_route and part == self.part and fnmatch(name, self.pattern)


def allowances():
    """One for each name and each place in a row of the manual's table."""
    section = MANUAL.read_text().partition(HEADING)[2].partition("\n## ")[0]
    rows = [line.split("|")[1:3] for line in section.splitlines() if line.startswith("| ")][1:]
    return [
        Allowance(re.match(r" (Body|\w+ header)", what)[1], pattern, where)
        for what, places in rows
        for pattern in re.findall(r"`(.+?)`", what) or [""]
        for where in re.findall(r"All|fetch|serve|proxy", places)
    ]
