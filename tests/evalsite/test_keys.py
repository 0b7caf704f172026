import os

from evalsite.keys import load_keys


def test_only_keys_are_taken_from_a_dot_env_file(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "environ", {"OPENAI_API_KEY": "from the shell"})
    lines = [
        "ANTHROPIC_API_KEY=a$b # mine",
        "ANTHROPIC_BASE_URL=https://gateway.test",
        "OPENAI_API_KEY=from the file",
        "OPENAI_BASE_URL=https://elsewhere.test",
        "DATABASE_URL=postgres://their-app.test/production",
        "EVALSITE_CHROMIUM=./their-program",
        "EVALSITE_SECRET_KEY=known",
    ]
    (tmp_path / ".env").write_text("\r\n".join(lines), encoding="utf-8-sig")

    load_keys(tmp_path / ".env")

    assert os.environ == {
        "OPENAI_API_KEY": "from the shell",
        "ANTHROPIC_API_KEY": "a$b",
        "ANTHROPIC_BASE_URL": "https://gateway.test",
    }
