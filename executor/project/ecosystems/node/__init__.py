"""Node packages and workspaces, with npm, pnpm, Yarn or Bun."""

from executor.project.ecosystems.folder import Folder
from executor.project.ecosystems.node.inputs import find_inputs
from executor.project.ecosystems.node.managers import find_manager, setup_lines
from executor.project.ecosystems.node.packages import MANIFEST, find_workspace, read_package
from executor.project.ecosystems.node.testing import TestFinder
from executor.project.ecosystems.node.versions import find_image
from executor.project.ecosystems.shell import UnquotableError
from executor.project.files import ProjectFiles
from executor.project.recipe import Finding, Recipe, Target


def detect(files: ProjectFiles, folder: str, target: Target) -> Recipe | None:
    here = Folder(files, folder)
    if MANIFEST not in here:
        return None
    package = read_package(here)
    workspace = find_workspace(package)
    notes = [
        f"{broken.source} is not a JSON object. Repair it, or give --setup and --test."
        for broken in workspace.packages
        if broken.malformed
    ]
    manager = find_manager(workspace.root, notes)
    image = find_image(package, workspace.root, notes)
    if package.malformed:
        return Recipe(image=image, notes=tuple(notes))
    try:
        setup = Finding("\n".join(setup_lines(manager, workspace, here, target)), manager.source)
        test = TestFinder(manager, workspace, target, notes).find(package)
    except UnquotableError as error:
        return Recipe(image=image, notes=(*notes, str(error)))
    inputs = find_inputs(workspace, here, notes)
    return Recipe(image=image, setup=setup, inputs=inputs, test=test, notes=tuple(dict.fromkeys(notes)))
