"""Money is whole hundredths everywhere, as in Shopify's Ajax API, even for currencies with no cents."""

from decimal import Decimal, InvalidOperation

SYMBOLS = {"USD": "$", "GBP": "£", "EUR": "€"}


def cents(amount: object) -> int:
    """Read a decimal amount such as "19.99"."""
    try:
        value = Decimal(str(amount))
        if 0 <= value < 10**12:
            return round(value * 100)
    except InvalidOperation:
        pass
    raise ValueError(f"{str(amount)[:40]!r} is not an amount of money.")


def money(amount: int, currency: str) -> str:
    figure = f"{amount // 100:,}.{amount % 100:02}"
    return f"{SYMBOLS[currency]}{figure}" if currency in SYMBOLS else f"{figure} {currency}".strip()
