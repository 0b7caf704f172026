"""The app-eval command's own parts: elizaOS apps, results folders and the orchestrator adapter."""
