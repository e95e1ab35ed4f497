"""What a check reports."""

from dataclasses import dataclass
from enum import StrEnum


class Grade(StrEnum):
    OK = "ok"
    WARNING = "warning"  # the box can inspect, but something wants attention
    FAULT = "FAULT"


@dataclass(frozen=True, slots=True)
class Finding:
    subject: str
    grade: Grade
    text: str
    remedy: str = ""

    def __post_init__(self) -> None:
        if self.grade != Grade.OK and not self.remedy:
            raise ValueError(f"a finding needs a remedy: {self.text}")

    def __str__(self) -> str:
        remedy = f"\n{'':<21}Remedy: {self.remedy}" if self.grade != Grade.OK else ""
        return f"{self.grade:<9}{self.subject:<11} {self.text}{remedy}"
