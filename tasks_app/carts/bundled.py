"""The `cart` suite: ten tasks on each bundled shop, stored so that a change to the generator spares them."""

import yaml
from django.conf import settings

from tasks_app.carts.task import cart_task
from tasks_app.sites.hosts import SHOPS
from tasks_app.spec import TaskSpec


def tasks() -> list[TaskSpec]:
    specs = []
    for site in SHOPS:
        # Most commands read these as they start, and the C loader is ten times as quick.
        shop = yaml.load((settings.FIXTURES / "cart" / f"{site}.yaml").read_bytes(), yaml.CSafeLoader)
        specs += [cart_task(name, site=site, **shop, **task) for name, task in shop.pop("tasks").items()]
    return specs
