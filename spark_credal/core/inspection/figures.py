"""Amounts as people read them."""


def figure(x: float) -> str:
    """Cents for an amount of 1 or more, and three significant digits for a smaller one."""
    return f"{x:,.2f}" if abs(x) >= 1 else f"{x:.3g}"
