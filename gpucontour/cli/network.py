"""What the commands say of a network's second opinion."""

from typing import TYPE_CHECKING

from gpucontour.cli.console import print_line, print_table

if TYPE_CHECKING:
    from gpucontour.encode.opinion import Opinion
    from gpucontour.training import Training

# Under this cross-validated accuracy of the species, ``train`` suggests a network.
LOW_ACCURACY = 0.8


def advice(trained: "Training") -> list[str]:
    """One note if a network would probably do much better."""
    if trained.model.opinion:
        return []
    chosen = [node.choices for node in trained.model.tree.nodes if node.level == "species" and node.choices.held_out]
    right, held_out = sum((own.accuracy or 0) * own.held_out for own in chosen), sum(own.held_out for own in chosen)
    if trained.leaves.without > trained.leaves.pictures:
        reason = "most of these pictures are scenes, where contours are weak"
    elif right < LOW_ACCURACY * held_out:
        reason = f"contours name only {right / held_out:.0%} of held-out pictures rightly"
    else:
        return []
    return [f"{reason}; --network dinov2 adds a second opinion, which is often much better"]


def print_opinion(opinion: "Opinion") -> None:
    """What cross-validation chose at each node, and how the node then did."""
    from gpucontour.evaluation.scoring import node_name

    def percent(share: float | None) -> str:
        return "" if share is None else f"{share:.1%}"

    print_line()
    print_line(f"Second opinion from {opinion.network.name}; --ask {opinion.ask}")
    rows = []
    for node, blend in zip(opinion.panel.network.nodes, opinion.panel.blends, strict=True):
        # Only the threshold of a species node is used.
        asking = (blend.threshold, blend.asked, blend.accuracy) if node.level == "species" else (None,) * 3
        rows.append((node_name(node.route, node.level), *map(percent, (node.choices.accuracy, blend.share, *asking))))
    titles = ("Level", "Network alone", "Its weight", "Unsure below", "Share unsure", "Accuracy if asked then")
    print_table(titles, rows, right=range(1, 6))
