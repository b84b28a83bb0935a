"""The usual ways to repeat a task, which spare people the cron line."""

import re
from dataclasses import dataclass

from review_app.errors import Refusal

OWN_LINE = "cron"
WEEKDAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"]


@dataclass(frozen=True)
class Preset:
    label: str
    line: str


PRESETS = {
    "hourly": Preset("Every hour", "0 * * * *"),
    "daily": Preset("Every day", "{minute} {hour} * * *"),
    "weekdays": Preset("Every weekday", "{minute} {hour} * * 1-5"),
    "weekly": Preset("Every week", "{minute} {hour} * * {day}"),
    "monthly": Preset("On the 1st of every month", "{minute} {hour} 1 * *"),
}


@dataclass(frozen=True)
class Timing:
    """As the form holds it."""

    repeat: str = "weekdays"
    time: str = "07:00"
    day: str = "1"
    cron: str = "0 7 * * 1-5"

    @classmethod
    def of(cls, line: str) -> "Timing":
        minute, hour, _, _, day = line.split()
        time = f"{hour:0>2}:{minute:0>2}"
        if _clock(time) is None:
            time = cls.time
        if not re.fullmatch("[1-7]", day):
            day = cls.day
        for repeat in PRESETS:
            timing = cls(repeat, time, day, line)
            if timing.line() == line:
                return timing
        return cls(OWN_LINE, cron=line)

    def line(self) -> str:
        if self.repeat not in PRESETS:
            return self.cron
        pattern = PRESETS[self.repeat].line
        if "{hour}" not in pattern:
            return pattern
        clock = _clock(self.time)
        if clock is None:
            raise Refusal("The time of day is missing. Give one, such as 07:00.")
        hour, minute = clock
        return pattern.format(hour=hour, minute=minute, day=self.day)


def _clock(time: str) -> tuple[int, int] | None:
    found = re.fullmatch("([0-9]{2}):([0-9]{2})", time)
    if found is None:
        return None
    return int(found[1]), int(found[2])
