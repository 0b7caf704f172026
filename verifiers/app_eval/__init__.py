"""Research and coding answers, scored with no model."""

CAVEAT = "App-eval scores are heuristic proxies: good for tracking regressions, blind to whether an answer is right."
