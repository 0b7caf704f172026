import json

import pytest


@pytest.mark.browser
def test_the_checks_pass_and_keys_are_named_but_not_shown(evalsite_cli):
    done = evalsite_cli("doctor", "--json", env={"OPENAI_API_KEY": "sk-not-for-show"})
    assert done.returncode == 0, done.stderr
    report = json.loads(done.stdout)
    assert {"frames", "tabs", "isolation", "uploads"} < {check["name"] for check in report["checks"]}
    assert (report["keys"]["OPENAI_API_KEY"], report["keys"]["ANTHROPIC_API_KEY"]) == (True, False)
    assert "sk-not-for-show" not in done.stdout + done.stderr


def test_a_browser_that_does_not_start_fails_the_checks(evalsite_cli):
    done = evalsite_cli("doctor", env={"EVALSITE_CHROMIUM": "false"})
    assert done.returncode == 1
    assert "browser starts" in done.stderr


def test_browserbase_with_no_key_is_skipped_and_no_failure(evalsite_cli):
    done = evalsite_cli("doctor", "--browserbase", "--json", env={"BROWSERBASE_API_KEY": ""})
    assert (done.returncode, json.loads(done.stdout)["checks"]) == (0, [])
    assert "BROWSERBASE_API_KEY is not set, so the checks on Browserbase were skipped." in done.stderr
    assert "passed" not in done.stderr
