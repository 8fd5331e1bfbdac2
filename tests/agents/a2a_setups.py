"""The unmodified A2A SDKs: each client with each agent, and through the two commands.

An agent does what a message's first part says. `echo` returns the user's name and the other parts,
and `ask` requires input. `note` adds the other parts to a memory that is kept by context alone, and
returns the context's ID and that memory. `steps` makes two artifacts, and after each it waits for a
file from the test.

Each agent serves one app behind a `Gateway`, and one in the clear for `serve --upstream`. If it is
given its only user, those apps do not tell users apart.
"""

import functools
import uuid
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

import pytest
from parties import HERE, LANGUAGES, program, running
from relay import relaying
from remote import SdkError, remote

SETUPS = [
    *((client, agent, "library") for client in LANGUAGES for agent in LANGUAGES),
    ("python", "js", "commands"),
    ("js", "python", "commands"),
]
BINDINGS = ["JSONRPC", "HTTP+JSON"]


@contextmanager
def programs(parties):
    """Starts each program once, when it is first needed."""
    with ExitStack() as stack:
        enter = stack.enter_context

        @functools.cache
        def client(language):
            return enter(remote(program("client", language)))

        @functools.cache
        def agent(language, only_user):
            relay, before_serve = enter(relaying()), enter(relaying())
            arguments = parties.folder, parties.root, relay.url, before_serve.url, only_user
            started = enter(running([*program("agent", language), *arguments]))
            relay.target = started.url
            return SimpleNamespace(relay=relay, before_serve=before_serve, **vars(started))

        @functools.cache
        def served(language, only_user):
            users = ["--user", only_user] if only_user else ["--many-users"]
            command = parties.serve_command(agent(language, only_user).plain, users=users)
            options = "--public-card", HERE / "card.json", "--receipts", parties.folder / "served"
            server = enter(running([*command, *options]))
            relay = agent(language, only_user).before_serve
            relay.target = server.url
            return SimpleNamespace(relay=relay, key=server.channel_key, signer=server.signer)

        @functools.cache
        def orchestrator(language):
            return enter(running([*program("orchestrator", language), parties.root]))

        @functools.cache
        def proxy(url, key, delegate):
            return enter(running(parties.proxy_command(url, key, delegate=delegate)))

        yield SimpleNamespace(
            client=client, agent=agent, served=served, orchestrator=orchestrator, proxy=proxy
        )


class Setup:
    def __init__(self, start, parties, client, agent, way, only_user=""):
        self.client = start.client(client)
        self.folder = parties.folder
        self.server = (start.served if way == "commands" else start.agent)(agent, only_user)
        proxy = functools.partial(start.proxy, self.server.relay.url, self.server.key)
        self.proxy = proxy if way == "commands" else None

    def stream(self, method, params, delegate="first", binding="JSONRPC"):
        if self.proxy:
            route = {"url": self.proxy(delegate).url}
        else:
            files = str(self.folder / delegate)
            route = {"url": self.server.relay.url, "key": self.server.key, "files": files}
        return self.client.events(method=method, params=params, binding=binding, **route)

    def call(self, method, params, **options):
        [result] = self.stream(method, params, **options)
        return result

    def refusal(self, method, params, **options):
        """Why a call fails. An SDK may drop the proxy's JSON, so there the log says it."""
        log = self.proxy(options.get("delegate", "first")).log if self.proxy else str
        before = log()
        with pytest.raises(SdkError) as caught:
            self.call(method, params, **options)
        return log().removeprefix(before) or str(caught.value)

    def send(self, request, **options):
        return self.call("SendMessage", request, **options)["task"]

    def start_steps(self, **options):
        """The task's ID, and the events that follow its first artifact."""
        events = self.stream("SendStreamingMessage", message("steps"), **options)
        task_id = next(events)["task"]["id"]
        assert next_artifact(events) == "one"
        return task_id, events

    def release(self, task_id, step):
        (self.folder / f"{task_id}-{step}").touch()


def message(command, *parts, **fields):
    parts = [{"text": command}, *parts]
    return {
        "message": {"messageId": uuid.uuid4().hex, "role": "ROLE_USER", "parts": parts} | fields
    }


def state_of(task):
    return task["status"]["state"].removeprefix("TASK_STATE_")


def parts_of(task):
    return [part for artifact in task["artifacts"] for part in artifact["parts"]]


def next_artifact(events):
    update = next(event["artifactUpdate"] for event in events if "artifactUpdate" in event)
    return update["artifact"]["parts"][0]["text"]


def last_state(events):
    return state_of(list(events)[-1]["statusUpdate"])


def attempts_on(task):
    attempts = {name: {"id": task["id"]} for name in ("GetTask", "CancelTask", "SubscribeToTask")}
    return attempts | {
        "SendMessage": message("echo", taskId=task["id"], contextId=task["contextId"])
    }


def listed(setup, delegate, binding="JSONRPC", **params):
    tasks = setup.call("ListTasks", params, delegate=delegate, binding=binding)
    return [each["id"] for each in tasks.get("tasks", [])]


def note(setup, delegate, text, binding="JSONRPC", **fields):
    """The task, the context's ID as the agent knows it, and all that it remembers there."""
    task = setup.send(message("note", {"text": text}, **fields), delegate=delegate, binding=binding)
    seen, *memory = (part["text"] for part in parts_of(task))
    return task, seen, memory
