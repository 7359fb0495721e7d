"""Train on each set's training split and score on its test split: top-1 in percent, and ImageCLEF's 2011 scores."""

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import replace

from bench.accuracy.figures import CLEF, CLEF_KINDS, Trial, columns, left_out_auroc, percentages, unfamiliar_percent
from bench.common.networks import NETWORK, NETWORK_PRESET, with_network
from bench.common.options import add_choice, add_tuning, parser_for, run
from bench.common.results import Results, Row, note
from bench.common.splits import LAB_TO_FIELD, Split, named_split, paths_of, ranks_of, top1
from bench.peers import DINOV2, PEERS, peer_probabilities
from gpucontour.batches.records import Execution
from gpucontour.encode.opinion import ALWAYS, UNSURE
from gpucontour.evaluation.scoring import level_accuracies, node_name
from gpucontour.prediction import OK, predict
from gpucontour.settings import PRESETS, Settings, settings_for

SCORED, ORGANS = (CLEF, "swedish", "leaves100", "leafsnap", LAB_TO_FIELD, "flowers17"), "organs"
SCORE_DECIMALS = dict.fromkeys(CLEF_KINDS, 2)
ABLATIONS = (
    "without=colour",
    "without=texture",
    "without=profile",
    "without=place",
    "without=outline",
    "without=edges,coarse_edges",
    "crop=false",
    "encoding=histogram",
    "routing=hard",
    "borrow=false",
)


def main(arguments: Sequence[str] | None = None) -> None:
    parser = parser_for("accuracy", __doc__)
    add_choice(parser, "--sets", (*SCORED, ORGANS))
    add_choice(parser, "--presets", PRESETS)
    add_choice(parser, "--peers", PEERS)
    parser.add_argument("--no-peers", dest="peers", action="store_const", const=[])
    # DINOv2 is slow, as a peer and as a second opinion, until its features are in the cache.
    add_choice(parser, "--network-sets", SCORED, [name for name in SCORED if name != LAB_TO_FIELD])
    parser.add_argument(
        "--ablation", nargs="*", metavar="NAME=VALUE", help="also the first preset with each change (default: a list)"
    )
    add_tuning(parser)
    run(benchmark, parser.parse_args(arguments))


def benchmark(options: Namespace, results: Results) -> None:
    execution = Execution(jobs=options.jobs)
    splits = {name: named_split(options.data, name, options.split) for name in options.sets}
    scored = {name: split for name, split in splits.items() if name in SCORED}
    presets = {f"`{preset}`": settings_for(preset, dict(options.set)) for preset in options.presets}
    first = next(iter(presets), None)
    ablated = ablations(presets[first], options.ablation) if first and options.ablation is not None else {}

    trials = {name: _trials(name, splits, settings, execution) for name, settings in presets.items()}
    for_network = {name: split for name, split in scored.items() if name in options.network_sets}
    settings = presets.get(f"`{NETWORK_PRESET}`")
    second = _network_trials(for_network, settings, execution) if settings and for_network else {}
    rows = [_peer_row(peer, for_network if peer == DINOV2 else scored) for peer in options.peers]
    rows += [_row(name, own) for name, own in (trials | second).items()]
    results.add("Accuracy", rows if scored else [], SCORE_DECIMALS)
    if second:
        results.add("The network's second opinion", _asking(next(iter(second.values()))))
    errors = [
        {"Preset": method} | {name: trial.calibration_error for name, trial in own.items() if name in scored}
        for method, own in (trials | second).items()
    ]
    results.add("Expected calibration error", errors if scored else [], dict.fromkeys(scored, 3))
    if ORGANS in splits:
        results.add(
            "The tree on `organs`, top-1 of each node", _levels({name: trials[name][ORGANS] for name in trials})
        )
    if {"swedish", "leaves100"} & set(splits):
        novelty = [{"Preset": name} | _novelty(splits, trials[name], presets[name], execution) for name in presets]
        results.add("Unfamiliar pictures", novelty, {"AUROC, leaves100 species left out": 3})
    if first and ablated:
        rows = [_row(name, _trials(name, scored, settings, execution)) for name, settings in ablated.items()]
        results.add("What each part adds", [_row(first, trials[first]), *rows], SCORE_DECIMALS)


def ablations(settings: Settings, changes: Sequence[str]) -> dict[str, Settings]:
    """The settings with each change, or else with each of ``ABLATIONS`` that makes a difference to them."""

    def effect(own: Settings) -> tuple[object, ...]:
        return own.encoded_blocks(), replace(own, without=())

    changed = {f"`{change}`": settings.changed(dict([change.split("=", 1)])) for change in changes or ABLATIONS}
    return {name: own for name, own in changed.items() if changes or effect(own) != effect(settings)}


def _trials(method: str, splits: dict[str, Split], settings: Settings, execution: Execution) -> dict[str, Trial]:
    note(f"Training {method}")
    return {name: Trial.of(split, settings, execution) for name, split in splits.items()}


def _row(method: str, trials: dict[str, Trial]) -> Row:
    row: Row = {"Method": method}
    for name, trial in trials.items():
        if name in SCORED:
            row |= columns(name, trial.test, trial.ranks)
    return row


def _network_trials(splits: dict[str, Split], settings: Settings, execution: Execution) -> dict[str, dict[str, Trial]]:
    """One model for each set, asked in two ways."""
    method = f"{NETWORK_PRESET} --network {NETWORK}"
    note(f"Training `{method}`")
    ways = {f"`{method}`": UNSURE, f"`{method} --ask always`": ALWAYS}
    trials: dict[str, dict[str, Trial]] = {way: {} for way in ways}
    for name, split in splits.items():
        model = with_network(split.train, settings, execution)
        for way, ask in ways.items():
            trials[way][name] = Trial.by(model.asking(ask), split.test, execution)
    return trials


def _asking(trials: dict[str, Trial]) -> list[Row]:
    asked: Row = {"Pictures, %": "on which the network was asked"}
    familiar: Row = {"Pictures, %": "with the status ok"}
    for name, trial in trials.items():
        asked |= percentages(name, trial.test, trial.answers.asked)
        familiar |= percentages(name, trial.test, trial.answers.status == OK)
    return [asked, familiar]


def _peer_row(peer: str, splits: dict[str, Split]) -> Row:
    note(f"Training {peer}")
    row: Row = {"Method": peer}
    for name, split in splits.items():
        classes, chances = peer_probabilities(peer, split.train, split.test)
        row |= columns(name, split.test, ranks_of(split.test, classes, chances))
    return row


def _levels(trials: dict[str, Trial]) -> list[Row]:
    rows: dict[str, Row] = {}
    for preset, trial in trials.items():
        for level in level_accuracies(trial.model, trial.test, trial.answers):
            name = node_name(level.route, level.level)
            rows.setdefault(name, {"Node": name, "Pictures": level.pictures})[preset] = (
                100 * level.right / level.pictures
            )
        rows.setdefault("", {"Node": "whole tree", "Pictures": len(trial.test)})[preset] = top1(trial.ranks)
    return list(rows.values())


def _novelty(splits: dict[str, Split], trials: dict[str, Trial], settings: Settings, execution: Execution) -> Row:
    row: Row = {}
    if "swedish" in trials:
        if "flowers17" in splits:
            flowers = predict(trials["swedish"].model, paths_of(splits["flowers17"].test), execution)
            row["flowers17 on a swedish model, % marked"] = unfamiliar_percent(flowers)
        row["swedish's own, % marked"] = unfamiliar_percent(trials["swedish"].answers)
    if "leaves100" in splits:
        row["AUROC, leaves100 species left out"] = left_out_auroc(splits["leaves100"], settings, execution)
    return row


if __name__ == "__main__":
    main()
