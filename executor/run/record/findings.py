"""Puts a run's recorded findings into its chain, wherever that chain was read from."""

from executor.chain.schema import NOTHING, Chain
from executor.project.recipe import Recipe


def with_findings(chain: Chain, recipe: Recipe | None) -> Chain:
    """Return `chain` with the recipe's commands and image. A chain that has them already stays the same."""
    if recipe is None or chain.setup is None:
        return chain
    setup, container = chain.setup, chain.container
    if chain.detects_setup:
        inputs = recipe.inputs or None if setup.inputs is None else setup.inputs
        setup = setup.model_copy(
            update={"run": recipe.setup.value if recipe.setup else NOTHING, "inputs": inputs}
        )
    if recipe.image:
        container = container.model_copy(
            update={
                "image": recipe.image.value,
                "packages": tuple(dict.fromkeys(container.packages + recipe.packages)),
            }
        )
    segments = tuple(
        each.model_copy(update={"run": recipe.test.value})
        if recipe.test and chain.detects_command(each)
        else each
        for each in chain.segments
    )
    return chain.model_copy(update={"setup": setup, "container": container, "segments": segments})
