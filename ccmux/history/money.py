"""Amounts, in the user's currency."""

from ccmux.config_schema import Cost

_SYMBOLS = {"USD": "$", "EUR": "€", "GBP": "£", "JPY": "¥", "KRW": "₩", "INR": "₹"}
_WITHOUT_CENTS = ("JPY", "KRW")


def currency(settings: Cost) -> tuple[str, float]:
    """Its code, and how much of it a dollar buys. With no rate to go by, amounts stay in dollars."""
    if settings.currency == "USD" or not settings.exchange_rate:
        return "USD", 1.0
    return settings.currency, settings.exchange_rate


def show(usd: float, settings: Cost) -> str:
    code, rate = currency(settings)
    digits = 0 if code in _WITHOUT_CENTS else 2
    amount, least = usd * rate, 10**-digits
    number = f"{max(amount, least) if amount else 0:,.{digits}f}"
    return "<" * (0 < amount < least / 2) + (f"{_SYMBOLS[code]}{number}" if code in _SYMBOLS else f"{number} {code}")
