"""Small results in each tool's shape."""


def row(example, question=None, reward=1.0, **fields):
    return {
        "example_id": example,
        "prompt": [
            {"role": "system", "content": "Be brief."},
            {"role": "user", "content": question or f"Question {example}?"},
        ],
        "completion": [{"role": "assistant", "content": "Yes"}],
        "answer": "Yes",
        "reward": reward,
        **fields,
    }


def sample(example, question=None, value="C", **fields):
    question = question or f"Question {example}?"
    return {
        "id": example,
        "epoch": 1,
        "input": question,
        "target": "Yes",
        "messages": [{"role": "user", "content": question}, {"role": "assistant", "content": "Yes"}],
        "scores": {"match": {"value": value}},
        **fields,
    }


def log(*samples, model="openai/gpt-4o-mini"):
    return {"status": "success", "eval": {"task": "quiz", "model": model}, "samples": list(samples)}


def line(**fields):
    return {"model": "openai/gpt-4o-mini", "task": "checkout", **fields}
