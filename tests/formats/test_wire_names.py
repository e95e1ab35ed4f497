"""Names and orders that are stored or public. A rename in Python must leave these literals unchanged."""

import msgspec
import numpy as np
import pytest
import zstandard

from billetscan.heads import recording_format
from billetscan.heads.head import HeadFailure
from billetscan.inspection.features import FEATURES
from billetscan.inspection.second_stage import TRAITS
from billetscan.journal.entries import BilletRecord
from billetscan.plc.ledger import JournalOutage, Ledger, Passing
from billetscan.plc.queue import Queue
from billetscan.plc.record import layout
from billetscan.plc.registers import FLAG_KEYS, AlarmSlot, Flag, Status, VerdictSlot, WriteBlock
from billetscan.plc.requests import MarkNext
from billetscan.plc.states import Reason, State
from billetscan.profiles import ProfileBatch, TravelSample
from billetscan.results import Alarm, BilletResult, Flaw, Kind, Stretch, Verdict

ENCODED_FIELD_NAMES = {
    Ledger: """
        alarms verdicts due_mm latest_marks billets run confirmed last_billet boot_count machine_boot
        unknown_recipe selected_recipe active_recipe journal_outage
    """,
    Passing: "record head_end_mm doubtful is_position_uncertain cause",
    JournalOutage: "start_unix_s evicted_billet_count",
    Queue: "waiting last_sequence",
    BilletRecord: """
        run billet started_unix_s piece_id recipe model setup shadow verdict length_mm coverage flaws
        too_late overflow
    """,
    Flaw: "id head kind start_mm end_mm across_mm width_mm depth_mm floor_seen deepest_at_mm",
    Stretch: "head start_mm end_mm cause",
    Alarm: "billet flaw head kind start_mm end_mm depth_mm",
    BilletResult: "billet verdict length_mm coverage flaws uninspected",
}
# Each is offset:tag. The queue file stores a slot as a list in this order.
REGISTER_TAGS = {
    Status: """
        0:word_order_probe 2:map_version 3:state 4:heartbeat 5:alarms_waiting 6:verdicts_waiting 7:reason
        8:billet 10:position_mm 12:lost_profiles 14:flags 15:boot_count 16:reason_head 17:gun_distance_mm
    """,
    AlarmSlot: """
        0:sequence 1:kind 2:billet 4:start_mm 6:end_mm 8:head 9:depth_um 10:flags 11:further_billets
    """,
    VerdictSlot: """
        0:sequence 1:verdict 2:billet 4:length_mm 6:coverage_permille 7:flaws 8:flags 9:further_billets
        10:recipe
    """,
    WriteBlock: """
        0:alarm_sequence 1:verdict_sequence 2:plc_heartbeat 3:billet_present 4:recipe 5:line_speed_mm_s
        6:piece_id
    """,
}
STATE_KEYS = """
    0:not_inspecting 1:normal 2:maintenance_required 3:out_of_specification 4:function_check 5:failure
"""
REASON_KEYS = """
    0:none 1:starting 2:stopped 3:inspector_silent 4:head_failed 5:queue_full 6:profiles_lost 7:too_fast
    8:dirty_window 9:dim_laser 10:dead_laser 11:frozen_head 12:out_of_view 13:wrong_section 14:overload
    15:shadow_mode 16:unknown_recipe 17:mark_too_late 18:disk_full 19:journal_failed 20:journal_damaged
    21:rtu_port_failed 22:queue_not_saved 23:model_unusable 24:encoder_fault 25:reversal 26:ends_unconfirmed
    27:wrong_length 28:unreadable_surface 29:plc_not_acknowledging 30:queue_lost
"""

# A model stores indices into these two lists. A name may change, but its index and its meaning may not.
REGION_FEATURE_ORDER = """
    length_mm width_mm extent_across_mm elongation area_mm2 points profiles fill outline_jitter_mm floor
    typical_floor floor_flicker floor_below_banks floor_below_ends contrast contrast_to_noise mean_depth
    missing_inside raised_inside sunken_inside roughness_across roughness_along spikeless_share
    spikeless_run_mm raised_on_quiet_bank raised_on_busy_bank missing_on_quiet_bank missing_on_busy_bank
    roughness_of_quiet_bank roughness_of_busy_bank higher_bank raised_at_ends missing_at_ends sunken_beside
    raised_around sunken_around missing_around roughness_around missing_afar noise_afar room_to_edge_mm
    saturation even_floor_share even_floor_mm2 wall_depth tip_depth unbroken_length_mm unbroken_share
    spikes_around rim_depth rim_depth_at_tips widest_row_mm evenness_of_width holes_around holes_afar
    holes_on_banks holes_at_ends steel_at_ends floor_below_around slant crookedness_mm flicker_of_width
    end_width_share lowered_mm unrest_mm narrowest_hole_mm widest_hole_mm evenness_of_hole
"""
SEGMENT_FEATURE_ORDER = """
    singular_value_2 singular_value_3 singular_value_4 highest_detail lowest_detail high_detail_area_mm2
    high_detail_polar_distance_mm low_detail_area_mm2 low_detail_polar_distance_mm cosine_00 cosine_01
    cosine_02 cosine_03 cosine_10 cosine_20 cosine_30 deviation skewness kurtosis highest lowest
    error_likelihood raised_area_mm2 raised_polar_distance_mm raised_euler_number raised_eccentricity
    raised_major_axis_mm raised_minor_axis_mm raised_orientation raised_diameter_mm raised_extent
    sunken_area_mm2 sunken_polar_distance_mm sunken_euler_number sunken_eccentricity sunken_major_axis_mm
    sunken_minor_axis_mm sunken_orientation sunken_diameter_mm sunken_extent
"""


@pytest.mark.parametrize("struct_type", ENCODED_FIELD_NAMES)
def test_encoded_field_names(struct_type):
    names = [field.encode_name for field in msgspec.structs.fields(struct_type)]
    assert names == ENCODED_FIELD_NAMES[struct_type].split()


@pytest.mark.parametrize("block_type", REGISTER_TAGS)
def test_register_tags(block_type):
    assert [f"{field.offset}:{field.name}" for field in layout(block_type)] == REGISTER_TAGS[
        block_type
    ].split()


def test_json_type_tags():
    configs = [struct_type.__struct_config__ for struct_type in (Alarm, BilletResult, MarkNext)]
    assert [config.tag for config in configs] == ["Alarm", "BilletResult", "MarkNext"]
    assert {config.tag_field for config in configs} == {"type"}


def test_enum_codes_and_keys():
    assert [f"{state:d}:{state.key}" for state in State] == STATE_KEYS.split()
    assert [f"{reason:d}:{reason.key}" for reason in Reason] == REASON_KEYS.split()
    assert {flag.value: FLAG_KEYS[flag] for flag in Flag} == {
        1: "overflow",
        2: "too_late",
        4: "shadow",
        8: "plc_silent",
        16: "position_uncertain",
    }
    assert list(Verdict) == ["good", "defective", "uninspected"]
    assert list(Kind) == ["crack", "seam", "pit", "transverse", "uninspected", "test"]


def test_feature_order():
    assert list(TRAITS) == REGION_FEATURE_ORDER.split()
    assert list(FEATURES) == SEGMENT_FEATURE_ORDER.split()


def test_optional_recording_keys():
    """The stored recording predates `background`, `reason` and `valid_until_mm`."""

    def encode_and_unpack(entry):
        return msgspec.msgpack.decode(zstandard.decompress(recording_format.entry_bytes(1.5, entry)[4:]))

    batch = ProfileBatch("top", np.zeros(1), np.zeros((1, 2), np.float32), has_background=np.ones(1, bool))
    assert encode_and_unpack(batch)["background"] == b"\x01"
    failure = HeadFailure("top", "encoder slip", Reason.ENCODER_FAULT, TravelSample(0, 12.5))
    assert encode_and_unpack(failure) == {
        "type": "failure",
        "time_s": 1.5,
        "head": "top",
        "cause": "encoder slip",
        "reason": 24,
        "valid_until_mm": 12.5,
    }
