"""Tables, parameters and verdicts in plain words, the same in figures and in the terminal."""

from gpucontour.explaining.examination import View
from gpucontour.explaining.explanation import WHOLE_PLANT, Explanation, Reason
from gpucontour.explaining.verdict import Verdict

# How many parameters an explanation lists.
REASONS_LISTED = 8
CHARACTERS_TITLE = "Characters that differ"

_TABLES = {
    "outline": "Outline",
    "edges": "Fine edges",
    "coarse_edges": "Coarse edges",
    "segments": "Segments",
    "pairs": "Pairs",
    WHOLE_PLANT: "Proportions",
}
_GROUPS = {
    "margin": "Margin and teeth",
    "lobes": "Lobes and overall form",
    "breadth": "Breadth of parts and gaps",
    "shape": "Course of edges and segments",
    "place": "Layout and proportions",
    "profile": "Veins and edge profiles",
    "texture": "Texture and contrast",
}
_PARTS_OF_OUTLINE = {"margin": "Margin", "lobes": "Lobes"}


def table_words(table: str) -> str:
    return _TABLES.get(table, table)


def reason_words(reason: Reason) -> str:
    parameter = reason.parameter
    unit = parameter.unit.removeprefix("log2").strip()
    part = _PARTS_OF_OUTLINE.get(parameter.group, table_words(reason.table))
    return f"{part}: {parameter.meaning}" + (f" ({unit})" if unit else "")


def reason_values(reason: Reason) -> list[str]:
    """This picture's value and both typical ones. Lengths that are kept as logarithms are given as lengths."""
    values = [reason.value, reason.typical, reason.typical_of_rival]
    if reason.parameter.unit.startswith("log2"):
        values = [2**value for value in values]
    largest = max(map(abs, values))
    return [f"{value:z.{0 if largest >= 100 else 1 if largest >= 10 else 2}f}" for value in values]


def terms(explanation: Explanation) -> list[tuple[str, float]]:
    """The share of each group of parameters, and of any network, then the baseline, then the sum of them all."""
    groups = [(_GROUPS.get(group, group.capitalize()), share) for group, share in explanation.by_group().items()]
    return [
        *groups,
        *([] if explanation.network is None else [("The network's second opinion", explanation.network)]),
        (
            f"Baseline ({'midway between them' if explanation.from_midway else 'an average picture'})",
            explanation.baseline,
        ),
        ("Sum (log odds)", explanation.difference),
    ]


def signed(share: float) -> str:
    return f"{share:+z.1f}"


def percent(probability: float) -> str:
    """No model is certain, so nothing is rounded to 0% or 100%."""
    if 0.001 <= probability <= 0.999:
        return f"{probability:.1%}"
    return "under 0.1%" if probability < 0.001 else "over 99.9%"


def question(explanation: Explanation) -> str:
    return f"Why {explanation.species} and not {explanation.rival}"


def odds(explanation: Explanation) -> str:
    own, other = (percent(explanation.verdict.probabilities[name]) for name in (explanation.species, explanation.rival))
    return f"Probability: {own} against {other}.{_caveats(explanation.verdict, explanation.view)}"


def answer(verdict: Verdict, view: View) -> str:
    label, probability = next(iter(verdict.probabilities.items()))
    return f"The answer is {label} ({percent(probability)}).{_caveats(verdict, view)}"


def which_leaf(view: View) -> str:
    """Nothing for a picture of one leaf or none."""
    return f"This is leaf {view.leaf} of {view.leaves}; --leaf picks from 0 to {view.leaves - 1}." * (view.leaves > 1)


def _caveats(verdict: Verdict, view: View) -> str:
    route = f"Route: {' / '.join(verdict.node.route.values())}." * bool(verdict.node.route)
    strange = "This picture is unlike anything that the model was trained on." * verdict.unfamiliar
    second = "Answered by both the contours and the network." * verdict.asked
    return "".join(f" {sentence}" for sentence in (which_leaf(view), route, second, strange) if sentence)
