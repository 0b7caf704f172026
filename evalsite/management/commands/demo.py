from evalsite.access.credentials import owner
from evalsite.management.commands import serve
from runs.browser.chromium import ensure_chromium
from runs.launch import launch, plan_run
from runs.options import RunRequest

DEMO = RunRequest(
    target="cart",
    models=["baseline/reference", "baseline/greedy", "baseline/noop"],
    tasks=12,
    trials=2,
    name="Demo: three baselines build carts",
    tags=["demo"],
)


class Command(serve.Command):
    help = "Serve the dashboard, and run the baselines on bundled cart tasks. It needs no key."

    def first_page(self) -> str:
        ensure_chromium()
        return launch(plan_run(DEMO), user=owner()).get_absolute_url()
