"""Research and coding answers, scored with no model."""

CAVEAT = "App-eval scores are heuristic proxies: they track regressions, and cannot tell right from wrong."
