from shelfcast.evaluation.metrics import METRICS
from shelfcast.reporting.wording.glossary import GLOSSARY, definitions


def test_every_accuracy_measure_has_a_meaning_and_only_errors_are_best_low():
    assert definitions(METRICS) == [GLOSSARY[metric] for metric in METRICS]
    otherwise = [metric for metric in METRICS if "Lower is better" not in GLOSSARY[metric].meaning]
    assert otherwise == ["bias", "coverage"]
