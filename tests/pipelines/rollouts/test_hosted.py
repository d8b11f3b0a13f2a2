import sys
import threading
import time
from email.utils import formatdate

import pytest

from ledger.errors import SeamsError
from pipelines.rollouts.adapters import Request, RunStopped, make_adapter
from pipelines.rollouts.adapters.hosted import retry_after
from pipelines.rollouts.cache import ResponseCache
from pipelines.rollouts.runner import FAILURES_IN_A_ROW, complete
from tests.model_server import KEY, anthropic_reply, failure, openai_reply

both = pytest.mark.parametrize("maker", ["openai", "anthropic"])


def ask(server, maker, prompts="a", *, temperature=None, timeout=None, **options):
    adapter = make_adapter(maker, "m", base_url=server.url, timeout=timeout)
    requests = [Request(prompt, temperature=temperature) for prompt in prompts]
    return complete(adapter, requests, **{"concurrency": 1} | options)


@both
def test_passing_failures_are_retried(server, maker):
    server.script = [
        failure(429, headers={"retry-after": "0"}),
        failure(529, type="overloaded_error"),
        (502, b"<html>Bad gateway</html>", {}),
        (200, b'{"choices": [{"mess', {}),
        (200, [1], {}),
        {"choices": [], "content": None},
        {"choices": [{}]},
        None,  # Never answers.
    ]
    done = ask(server, maker, retries=20, timeout=0.5)
    assert done.completions[0].text == "Gladly. You asked: a"
    assert done.calls == len(server.bodies) >= 9


@both
@pytest.mark.parametrize(
    "reply",
    [
        failure(429, code="insufficient_quota"),
        failure(429, details={"error_code": "enforced_spend_limit_reached"}),
        failure(401, f"Incorrect API key: {KEY}"),
        failure(404, "no such model"),
    ],
)
def test_a_lasting_failure_stops_the_run_at_once(server, maker, reply):
    server.script = ["First.", reply]
    done = ask(server, maker, "abcd")
    assert [each and each.text for each in done.completions] == ["First.", None, None, None]
    assert len(server.bodies) == 2
    assert f"HTTP {reply[0]}" in done.stopped and KEY not in done.stopped
    assert KEY in server.headers[0]
    with pytest.raises(RunStopped):
        done.require_all()


@both
def test_a_bad_request_fails_alone_and_is_not_cached(server, maker, tmp_path):
    server.script = [failure(400, f"prompt is too long for {KEY}")]
    cache = ResponseCache(tmp_path)
    first = ask(server, maker, "ab", cache=cache)
    assert [each.error for each in first.completions] == ["HTTP 400: prompt is too long for [key]", None]
    assert ask(server, maker, "ab", cache=cache).cached == 1
    assert server.prompts == ["a", "b", "a"]


def test_a_server_that_stays_down_ends_the_run(server):
    server.answer = lambda body: failure(503)
    done = ask(server, "openai", map(str, range(50)), retries=1)
    assert done.calls == 2 * FAILURES_IN_A_ROW and "in a row" in done.stopped


def test_the_cap_counts_retries(server):
    server.script = [failure(500)] * 2
    done = ask(server, "openai", "abcdef", max_requests=4, concurrency=3)
    assert len(server.bodies) == 4 and sum(each is not None for each in done.completions) == 2


def test_concurrency_is_reached_and_never_exceeded(server):
    three, inside, most = threading.Barrier(3, timeout=20), [], []

    def answer(body):
        inside.append(1)
        most.append(len(inside))
        three.wait()
        inside.pop()
        return "Yes."

    server.answer = answer
    assert all(each.text for each in ask(server, "openai", "abcdefghi", concurrency=3).completions)
    assert max(most) == 3


def test_fields_that_the_server_turns_down_are_swapped_or_dropped(server):
    def answer(body):
        if "max_tokens" in body:
            return failure(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead.")
        return failure(400, "'temperature' does not support 0") if "temperature" in body else "Yes."

    server.answer = answer
    done = ask(server, "openai", "abcd", temperature=0.0, retries=0, concurrency=4)
    assert [(each.text, each.temperature) for each in done.completions] == [("Yes.", None)] * 4
    assert server.bodies[-1]["max_completion_tokens"] == 512


def test_a_limit_that_is_too_large_is_not_renamed(server):
    server.script = [failure(400, "max_tokens is too large")]
    assert ask(server, "openai").completions[0].error and len(server.bodies) == 1


def test_openai_refusal_field_reasoning_and_block(server):
    server.script = [
        openai_reply(None, refusal="I can't help."),
        openai_reply(None, "length", reasoning_content="Hmm"),
        failure(400, code="content_policy_violation"),
    ]
    refusal, thinking, blocked = ask(server, "openai", "abc").completions
    assert (refusal.text, refusal.fingerprint, refusal.served_by) == ("I can't help.", "fp_1", "served-1")
    assert (thinking.text, thinking.thought, thinking.finish_reason) == ("", "Hmm", "length")
    assert (blocked.finish_reason, blocked.error) == ("content_filter", None)


def test_anthropic_gets_a_system_field_and_no_seed_or_temperature(server):
    server.script = [
        anthropic_reply([{"type": "thinking", "thinking": "Easy."}, {"type": "text", "text": "Cod."}])
    ]
    adapter = make_adapter(
        "anthropic", "m", base_url=server.url, extra_body={"thinking": {"type": "adaptive"}}
    )
    request = Request(
        "Fish?", [{"role": "system", "content": "Be brief."}], adapter.steady_temperature, 30_000
    )
    (reply,) = complete(adapter, [request]).completions
    assert (reply.text, reply.thought) == ("Cod.", "Easy.")
    assert server.bodies[0] == {
        "model": "m",
        "max_tokens": 30_000,
        "system": "Be brief.",
        "messages": [{"role": "user", "content": "Fish?"}],
        "thinking": {"type": "adaptive"},
    }


def test_a_local_server_needs_no_key_but_a_named_variable_must_be_set(server, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    assert ask(server, "openai").completions[0].text
    with pytest.raises(SeamsError, match="is not set"):
        make_adapter("openai", "m", base_url=server.url, api_key_env="NOT_SET_ANYWHERE")


@pytest.mark.parametrize(
    "options",
    [{"base_url": "http://me:hunter2@127.0.0.1/v1"}, {"api_key_env": "sk-hunter2"}],
)
def test_a_secret_in_the_options_is_turned_down_unquoted(server, options):
    with pytest.raises(SeamsError) as error:
        make_adapter("openai", "m", **options)
    assert "hunter2" not in str(error.value)


def test_a_missing_sdk_names_the_extra(server, monkeypatch):
    monkeypatch.setitem(sys.modules, "anthropic", None)
    with pytest.raises(SeamsError, match=r"\[anthropic\]"):
        make_adapter("anthropic", "m")


def test_retry_after_in_every_form():
    assert retry_after({"retry-after-ms": "250", "retry-after": "9"}) == 0.25
    assert retry_after({"retry-after": "9"}) == 9
    assert retry_after({"retry-after": formatdate(time.time() + 3600, usegmt=True)}) > 3000
    assert retry_after({"retry-after": "soon"}) is None
