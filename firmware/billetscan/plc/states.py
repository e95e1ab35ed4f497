"""The box's state after NAMUR NE 107, and every reason for it."""

from enum import IntEnum
from typing import NamedTuple, Self


class State(IntEnum):
    """The status signals of NAMUR NE 107, after a zero that promises nothing."""

    key: str  # the name in JSON and metrics

    def __new__(cls, code: int, key: str = "") -> Self:
        state = int.__new__(cls, code)
        state._value_, state.key = code, key
        return state

    NOT_INSPECTING = 0, "not_inspecting"
    NORMAL = 1, "normal"
    MAINTENANCE_REQUIRED = 2, "maintenance_required"
    OUT_OF_SPECIFICATION = 3, "out_of_specification"
    FUNCTION_CHECK = 4, "function_check"
    FAILURE = 5, "failure"


class Reason(IntEnum):
    state: State
    meaning: str

    def __new__(cls, code: int, state: State = State.NOT_INSPECTING, meaning: str = "") -> Self:
        reason = int.__new__(cls, code)
        reason._value_, reason.state, reason.meaning = code, state, meaning
        return reason

    NONE = 0, State.NORMAL, "Every head is being inspected"
    STARTING = 1, State.NOT_INSPECTING, "The box is starting"
    STOPPED = 2, State.NOT_INSPECTING, "The box is stopping"
    INSPECTOR_SILENT = 3, State.NOT_INSPECTING, "The inspector is dead or hung, and is being replaced"
    HEAD_FAILED = 4, State.FAILURE, "A head is missing, silent or sends nothing usable"
    QUEUE_FULL = 5, State.FAILURE, "A queue is full, so new entries are merged into its last one"
    PROFILES_LOST = 6, State.OUT_OF_SPECIFICATION, "Profiles were lost in the last 2 s"
    TOO_FAST = 7, State.OUT_OF_SPECIFICATION, "The line runs faster than a head can take profiles"
    DIRTY_WINDOW = 8, State.MAINTENANCE_REQUIRED, "A head's window is dirty"
    DIM_LASER = 9, State.MAINTENANCE_REQUIRED, "A head's laser is dim"
    DEAD_LASER = 10, State.FAILURE, "A head sees nothing where there is a billet"
    FROZEN_HEAD = 11, State.FAILURE, "A head repeats one profile"
    OUT_OF_VIEW = 12, State.OUT_OF_SPECIFICATION, "The billet is partly out of a head's view"
    WRONG_SECTION = 13, State.OUT_OF_SPECIFICATION, "The billet's cross-section is not the expected one"
    OVERLOAD = 14, State.OUT_OF_SPECIFICATION, "Inspection cannot keep up with the heads"
    SHADOW_MODE = 15, State.FUNCTION_CHECK, "Billets are inspected and recorded, but the PLC is told nothing"
    UNKNOWN_RECIPE = 16, State.FAILURE, "The PLC asks for a recipe that is not configured"
    MARK_TOO_LATE = 17, State.OUT_OF_SPECIFICATION, "In the last 2 s a mark reached the gun unacknowledged"
    DISK_FULL = 18, State.MAINTENANCE_REQUIRED, "The disk is full, so the journal is not being written"
    JOURNAL_FAILED = 19, State.MAINTENANCE_REQUIRED, "The journal cannot be written; the log says why"
    JOURNAL_DAMAGED = 20, State.MAINTENANCE_REQUIRED, "A damaged journal was set aside in `state_dir`"
    RTU_PORT_FAILED = 21, State.MAINTENANCE_REQUIRED, "The serial port to the PLC cannot be used"
    QUEUE_NOT_SAVED = 22, State.MAINTENANCE_REQUIRED, "The queue file cannot be written"
    MODEL_UNUSABLE = 23, State.MAINTENANCE_REQUIRED, "An activated model cannot be loaded or remembered"
    ENCODER_FAULT = 24, State.FAILURE, "The travel disagrees with the line speed, the surface or another head"
    REVERSAL = 25, State.FAILURE, "The line has run backwards, and other steel may come forwards"
    ENDS_UNCONFIRMED = 26, State.MAINTENANCE_REQUIRED, "Nothing independent confirmed a sound billet's ends"
    WRONG_LENGTH = 27, State.OUT_OF_SPECIFICATION, "A billet's length is outside the recipe's range"
    UNREADABLE_SURFACE = 28, State.OUT_OF_SPECIFICATION, "Too many points are missing or far off the surface"
    PLC_NOT_ACKNOWLEDGING = 29, State.OUT_OF_SPECIFICATION, "Alarms or verdicts wait, and the PLC takes none"
    QUEUE_LOST = 30, State.MAINTENANCE_REQUIRED, "In the last 10 s the link restarted and lost queue entries"

    @property
    def key(self) -> str:
        """The name in JSON, events and metrics, such as `wrong_section`."""
        return self.name.lower()

    @property
    def priority(self) -> tuple[bool, State]:
        """A sort key after NE 107: the gravest reason has the greatest."""
        return self.state == State.NOT_INSPECTING, self.state


class Fault(NamedTuple):
    """A reason that holds, on one head or on the whole box."""

    reason: Reason
    head: str = ""
