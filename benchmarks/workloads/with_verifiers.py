"""`python with_verifiers.py FILE BASE_URL`: evaluates, saves the results, and prints the mean reward."""

import asyncio
import csv
import sys
from pathlib import Path

from datasets import Dataset
from verifiers.types import ClientConfig

import verifiers as vf


def same(completion, answer, **_):
    return float(completion[-1]["content"].strip() == answer)


with Path(sys.argv[1]).open() as file:
    rows = [{"question": row["prompt"], "answer": row["expected"]} for row in csv.DictReader(file)]
environment = vf.SingleTurnEnv(eval_dataset=Dataset.from_list(rows), rubric=vf.Rubric(funcs=[same]))
client = ClientConfig(api_base_url=sys.argv[2], api_key_var="FAKE_API_KEY")
results = asyncio.run(environment.evaluate(client, "small", max_concurrent=64, save_results=True))
print(results["metadata"]["avg_reward"])
