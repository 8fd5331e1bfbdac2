"""`--config`: reading the file, and where it stands among the sources of options."""

import os
import re

import pytest
from command import COMMAND
from deployment import get
from parties import failure_of

from ca2a_response import Client, Trust

ECHO = 'port = 0\necho = true\ntrusted-issuer = "root.pub"\ncapability = ["agent", "plan"]\n'


def served_scope(site, agent, capability):
    client = Client(agent.url, site.identities["alice"], trust=Trust.pinned_key(agent.channel_key))
    return client.send_task(capability).body["effective_scope"]


def refusal(site, contents, subcommand="serve"):
    path = site.folder / "bad.toml"
    path.write_bytes(contents if isinstance(contents, bytes) else contents.encode())
    return failure_of([COMMAND, subcommand, "--json", "--config", path]).removeprefix(str(path))


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_it_holds_options_as_people_save_it(site, encoding, newline):
    text = f"# An agent\n\n{ECHO}queue-timeout = 2.5\nwrite-timeout = '1m'\nlegacy = false"
    (site.folder / "a.toml").write_text(text, encoding=encoding, newline=newline)
    agent = site.start("serve", "--config", "a.toml")
    assert served_scope(site, agent, "agent") == ["agent", "plan"]


def test_an_argument_wins_over_a_variable_and_that_over_the_file(site):
    site.write("a.toml", ECHO)
    variables = os.environ | {"CA2A_SERVE_CONFIG": "a.toml", "CA2A_SERVE_CAPABILITY": "plan"}
    assert served_scope(site, site.start("serve", env=variables), "plan") == ["plan"]
    agent = site.start("serve", "--capability", "search", env=variables)
    assert served_scope(site, agent, "search") == ["search"]


def test_a_proxy_takes_its_url_and_capability_from_it_too(site):
    agent = site.serve(site.upstream().url)
    site.write(
        "proxy.toml",
        f'url = "{agent.url}"\ncapability = "agent"\nport = 0\npin = ["{agent.channel_key}"]\n'
        'key = "bob.pem"\nchain = "bob.json"\n',
    )
    proxy = site.start("proxy", "--config", "proxy.toml")
    assert get(proxy.url).json()["ca2a-user"] == site.keys["bob"].public_key


@pytest.mark.parametrize(
    ("more", "line", "cause"),
    [
        ("\nstor = 'memory'", 6, "serve has no key `stor`"),
        ("channel_key = 'a'", 5, "write `channel-key`"),
        ("config = 'other.toml'", 5, "no key `config`"),
        ("[limits]\nrate = '1/s'", 5, "no key `limits`"),
        ("port = 1", 5, "duplicate key"),
        ("legacy = 'yes'", 5, "`legacy` must be true or false"),
        ("sealed = 'always'", 5, "one of off, allow, require"),
        ("host = ['a', 'b']", 5, "a string or a number"),
        ("queue-timeout = '5 minutes'", 5, "a number and a unit"),
        ("rate = 5", 5, "such as 100/m"),
        ("[rule]\npath = '/a'", 5, "start each rule with [[rule]]"),
        ("[[rule]]\npath = '/a'", 5, "capability"),
        ("[[rule]]\ncapability = 'a'\npath = '/a'\nrate = '1/s'", 8, "[[rule]] has no key `rate`"),
        ("\n[[rule]]\ncapability = 'a'\npath = '/a/*'", 6, "a path covers all below it"),
        ("[onward.a]\nurl = 'http://a'\ncapability = 'a'", 5, "pin"),
        ("[onward]\nurl = 'http://a'", 6, "under [onward.NAME]"),
    ],
)
def test_a_mistake_is_named_with_its_line(site, more, line, cause):
    sentence = refusal(site, ECHO + more)
    assert sentence.startswith(f", line {line}: ")
    assert cause in sentence


@pytest.mark.parametrize("line", ["store = redis://:hunter2@a", "payload-budget = 'hunter2'"])
def test_a_bad_value_is_not_shown(site, line):
    sentence = refusal(site, ECHO + line)
    assert "line 5" in sentence
    assert "hunter2" not in sentence


def test_what_is_no_such_file_is_refused(site):
    assert "not in UTF-8" in refusal(site, ECHO.encode("utf-16"))
    assert "more than 1 MiB" in refusal(site, "#" * (2 << 20))
    assert "read again" in failure_of([COMMAND, "serve", "--json", "--config", "-"])
    assert "proxy has no key `rule`" in refusal(site, "[[rule]]", "proxy")
    assert "needs --upstream" in refusal(site, ECHO + "[[rule]]\ncapability = 'a'\npath = '/a'")


def test_the_manuals_file_serves(site):
    page = (site.repository / "docs/deployment.md").read_text()
    upstream, tls = site.upstream(str(site.folder / "app.sock")), site.certificates()
    site.write("tls.pem", (site.folder / "trusted.pem").read_text())
    site.write("mallory.pub", site.keys["bob"].public_key)
    site.run("keygen", "--channel", "agent.pem")
    site.run("revoke", "--create", "--revocations", "revoked.json")
    text = "".join(re.findall(r"```toml\n(.*?)```", page, re.DOTALL)[:2])
    site.write("a.toml", text.replace("/var/lib/ca2a-response/", ""))
    here = "--host=127.0.0.1", "--port=0", "--metrics-port=0", f"--upstream={upstream.url}"
    agent = site.start("serve", "--config", "a.toml", *here)
    assert site.http(agent, tls=tls).get("/").is_success
