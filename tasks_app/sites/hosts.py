"""The bundled sites' names. `.test` is reserved (RFC 2606), so they can never be someone's real site."""

SHOPS = ("kinetiq", "fernstep", "brrook", "maisonlune")
PRACTICE_HOSTS = ("practice.test", "other.test", "miniwob.test")

URLCONFS = {
    **{f"{shop}.test": "tasks_app.sites.shops.urls" for shop in SHOPS},
    **dict.fromkeys(PRACTICE_HOSTS, "tasks_app.sites.practice.urls"),
}
HOSTS = tuple(URLCONFS)


def is_bundled(host: str) -> bool:
    return host.lower().partition(":")[0] in URLCONFS
