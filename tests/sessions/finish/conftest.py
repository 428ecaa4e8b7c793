import pytest


@pytest.fixture(autouse=True)
def brisk_git(lab):
    """These tests commit and collect garbage hundreds of times. None of this changes what git keeps or drops."""
    with (lab.home / ".gitconfig").open("a") as config:
        config.write("[maintenance]\nauto = false\n[core]\nfsync = none\n[pack]\nthreads = 1\n")
        config.write("[gc]\nwriteCommitGraph = false\n[repack]\nupdateServerInfo = false\n")
