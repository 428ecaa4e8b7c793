"""tmux, git, processes and files: the only importers of libtmux, GitPython and psutil."""
