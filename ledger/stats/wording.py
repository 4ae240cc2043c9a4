"""Numbers in words. Stored decisions hold this spelling, so it never changes."""


def figure(value: float | None, sign: str = "") -> str:
    """Three significant digits or a little more, without an exponent for usual sizes."""
    if value is None:
        return "-"
    # Rounded first, so that the last bits of a float cannot tip a digit.
    value = round(value, 11) + 0.0
    for least, spelling in ((1e4, ",.0f"), (10, ",.1f"), (0.01, ".3f")):
        if abs(value) >= least or (not value and least < 1):
            return format(value, sign + spelling)
    return format(value, f"{sign}.3g")
