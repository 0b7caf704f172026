"""What is known of a store besides its catalogue.

The live profiles come from public sources, and have not been tried against the stores themselves.
"""

from dataclasses import dataclass

GENERATED_SUITE = "cart-generated"


@dataclass(frozen=True)
class Profile:
    site: str
    url: str
    location: str
    """The country to shop from, so that prices and stock are those of the catalogue."""
    hosts: tuple[str, ...] = ()
    """Where its pages may lead, checkout excepted."""
    headless: bool = False
    """Its cart is in the Storefront API, and it has no `/cart.js`."""
    catalogue_url: str = ""
    """Where `products.json` is, if not under `url`."""


PROFILES = (
    Profile(
        "gymshark",
        "https://www.gymshark.com/",
        "US",
        ("gymshark.com", "www.gymshark.com"),
        headless=True,
        catalogue_url="https://us.checkout.gymshark.com/",
    ),
    Profile("allbirds", "https://www.allbirds.com/", "US", ("allbirds.com", "www.allbirds.com")),
    Profile("chillys", "https://www.chillys.com/", "GB", ("chillys.com", "www.chillys.com")),
    Profile(
        "kyliecosmetics",
        "https://kyliecosmetics.com/",
        "US",
        ("kyliecosmetics.com", "www.kyliecosmetics.com"),
    ),
)


def profile_for(site: str) -> Profile | None:
    """By its short name or by one of its hosts."""
    return next((profile for profile in PROFILES if site.lower() in (profile.site, *profile.hosts)), None)


def hint_for(site: str) -> str:
    """What to do about a live store that has no tasks in the chosen suite. Empty for any other name."""
    profile = profile_for(site)
    if profile is None:
        return ""
    return (
        f"Make tasks for it with `evalsite tasks generate --store {profile.url} --count 10`, "
        f'and run them with `evalsite run {GENERATED_SUITE} -a \'{{"site": "{profile.site}"}}\'`.'
    )
