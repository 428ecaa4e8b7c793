"""A sandbox around a checkout that has no branch and no agent. Nothing that is committed in it comes out."""

from pathlib import Path

from ccmux.config_schema import Config
from ccmux.sandbox import bubblewrap, choosing, hardening, installation, private_git
from ccmux.sessions.record import Session
from ccmux.system import trees


def prepare(settings: Config, place: Session, admin_dir: Path, commit: str) -> None:
    """Make ready for the commands of `Isolation.prefix`, with a new private git dir at the commit."""
    bubblewrap.find()
    general = choosing.from_config(settings, installation.command())
    made = general._replace(
        folder=str(place.files.folder),
        worktree=str(place.worktree),
        git_dir=str(place.git_dir),
        registration=str(admin_dir),
        objects=private_git.object_stores(place.git_dir / "objects"),
        hidden=[*general.hidden, str(place.repo), str(place.git_dir)],
    )
    bubblewrap.furnish(made)
    trees.remove(made.private_git)
    with private_git.creating(made._replace(branch="ccmux"), hardening.git(place.repo, place.files)):
        pass
    (made.private_git / "HEAD").write_text(f"{commit}\n")
    made.save()
