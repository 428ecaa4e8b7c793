"""The sign for a checkpoint: a call would delete, overwrite or discard files in the worktree."""

DESTROY = """rm src/app.py; rm -rf src; cd src && rm *.py; rm -f "$f"; find . -name '*.py' -delete; git clean -f a.txt
git checkout -- src/app.py; git restore src/app.py; git reset --hard; git stash; git stash drop; git rebase --abort
mv /tmp/a src/app.py; mv src /tmp/gone; cp /tmp/a README.md; : > README.md; truncate -s 0 README.md
make | tee README.md; sed -i d README.md; ls src | xargs rm; rsync -a --delete /tmp/a/ src; git rm -f README.md
python -c 'import shutil,os' && python -c 'shutil.rmtree("src")'; tar xf /tmp/a.tar; git apply -R a.patch"""
KEEP = """ls; git status; git commit -am x; git checkout -b topic; git stash list; git clean -n; git reset HEAD~1
echo x >> README.md; echo x > new.txt; cp README.md new.md; rm -rf /tmp/scratch; rm -f absent; touch README.md
make > /dev/null 2>&1; npm install; chmod +x scripts/build.sh; make | tee -a README.md; git rm --cached README.md"""


def commands(text):
    return text.replace("\n", "; ").split("; ")


def test_what_destroys_files(guarded):
    assert [command for command in commands(DESTROY) if not guarded.verdict(command).destroys] == []


def test_what_does_not(guarded):
    assert [command for command in commands(KEEP) if guarded.verdict(command).destroys] == []
