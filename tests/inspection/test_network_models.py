import json
from dataclasses import replace

import numpy as np
import pytest

from billetscan.errors import InputError
from billetscan.inspection.features import FEATURES, Thresholds
from billetscan.inspection.model import Model, Pipeline, load_model, save_model
from billetscan.inspection.network import Network
from billetscan.profiles import HeadGeometry
from billetscan.results import Verdict
from tests.inspection.streams import (
    HEAD,
    alarms,
    assert_spans,
    batches,
    blanked,
    crack,
    events_of,
    inspect,
    shipped,
    steel,
)

PIPELINE = Pipeline(features=Thresholds())


def flaw_above(feature, cut):
    tables = np.log([0.5, 0.5, 0.01, 0.99, 0.99, 0.01])
    return Network(
        [-1, FEATURES.index(feature)], [[0], [cut]], [2, 2], [[-1], [0]], tables, 0.0, inputs="features"
    )


def by_segments(feature, cut):
    return Model(PIPELINE, None, None, 0.0, 0.0, None, segment_classifier=flaw_above(feature, cut))


@pytest.mark.parametrize("head", [HEAD, HeadGeometry("head", 205, 0.25, 0.9)], ids=["fine", "coarse"])
@pytest.mark.parametrize(("feature", "cut"), [("sunken_area_mm2", 1), ("highest_detail", 0.4)])
def test_a_segment_classifier_finds_flaws_wherever_they_lie_in_a_block(head, feature, cut):
    flaws = [crack(100 + 95 * number, 5, 6 + 5.5 * number) for number in range(8)]
    billet = inspect(steel(900, flaws, head), head, by_segments(feature, cut))
    assert_spans(billet.flaws, [(flaw.start_mm, flaw.end_mm) for flaw in flaws], within_mm=2)


def test_it_is_the_segment_classifier_that_decides():
    scan = steel(flaws=[crack(200, width_mm=0.6), crack(400, width_mm=2.5)])
    billet = inspect(scan, model=by_segments("sunken_area_mm2", 25))
    assert_spans(billet.flaws, [(400, 420)], within_mm=2)


def test_a_second_stage_reads_the_features_around_each_region():
    scan = steel(flaws=[crack(200, width_mm=0.6), crack(400, width_mm=2.5)])
    model = replace(shipped("default"), pipeline=PIPELINE, second_stage=flaw_above("sunken_area_mm2", 25))
    assert_spans(inspect(scan, model=model).flaws, [(400, 420)], within_mm=2)


def test_the_shipped_network_finds_a_crack_in_any_batches_and_never_passes_blind_steel():
    model, scan = shipped("network"), steel(flaws=[crack(300)])
    found = [alarms(events_of(batches(scan, sizes=sizes), model=model)) for sizes in ((64,), (7, 301))]
    assert found[0] == found[1]
    verdicts = [inspect(each, model=model).verdict for each in (scan, steel(), blanked(steel(), 200, 260))]
    assert verdicts == [Verdict.DEFECTIVE, Verdict.GOOD, Verdict.UNINSPECTED]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda model: model.update(segment_classifier=None), "either"),
        (lambda model: model["pipeline"].pop("features"), "needs their thresholds"),
        (lambda model: model["pipeline"]["features"].update(depth_mm=0), "above 0"),
        (lambda model: model["segment_classifier"].update(inputs="traits"), "must be features"),
        (lambda model: model["segment_classifier"].update(inputs="pixels"), "inputs"),
        (lambda model: model["segment_classifier"].update(kind="trees"), "kind"),
        (lambda model: model["segment_classifier"].update(asks=[-1, 40]), "40 features"),
    ],
)
def test_a_file_whose_network_does_not_fit_is_refused(tmp_path, change, words):
    path = tmp_path / "model.json"
    save_model(by_segments("lowest", 1), path)
    assert load_model(str(path)).segment_classifier.features == [FEATURES.index("lowest")]
    content = json.loads(path.read_text())
    change(content["model"])
    path.write_text(json.dumps(content))
    with pytest.raises(InputError, match=words):
        load_model(str(path))
