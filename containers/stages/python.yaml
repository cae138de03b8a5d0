about: A Python of its own, because Ubuntu keeps pip out of the system's
packages: [python3-dev, python3-venv]
run:
  - python3 -m venv "$PREFIX/venv"
paths:
  PATH: [$PREFIX/venv/bin]
