"""Counts and times in words."""


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    minutes = round(seconds / 60)
    if 0 < seconds < 9.95:
        return f"{seconds:.1f} s"
    if seconds < 100:
        return f"{max(0, seconds):.0f} s"
    return f"{minutes} min" if minutes < 100 else f"{minutes // 60} h {minutes % 60} min"
