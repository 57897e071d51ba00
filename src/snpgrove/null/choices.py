"""The record of what the data decided, from which the log, the JSON and the methods are written."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Choice:
    name: str  # its key in the trait's record
    value: str | float | bool | None
    reason: str = ""  # a sentence fit for a methods paragraph; empty if there is nothing to tell


def reasons(choices: list[Choice]) -> list[str]:
    return [choice.reason for choice in choices if choice.reason]


def choices_record(choices: list[Choice]) -> dict[str, object]:
    listed = [vars(choice) for choice in choices if choice.reason]
    return {choice.name: choice.value for choice in choices} | {"choices": listed}
