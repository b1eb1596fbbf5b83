# Sourced by the other scripts. Sets $root and $venv, and builds .venv from the lock file unless
# it is up to date. It needs uv, or Python 3.10 or 3.11.
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
venv="$root/.venv"

find_python() {
  local candidate
  for candidate in python3.11 python3.10 python3 python \
    "${PYENV_ROOT:-$HOME/.pyenv}"/versions/3.1[10].*/bin/python; do
    if "$candidate" -c 'import sys; sys.exit(sys.version_info[:2] not in ((3, 10), (3, 11)))' \
      2>/dev/null; then
      echo "$candidate"
      return
    fi
  done
}

build_environment() {
  local python install
  python=$(find_python)
  echo "Installing into $venv. This happens once." >&2
  if command -v uv >/dev/null; then
    uv venv --quiet --seed --allow-existing --python "${python:-3.11}" "$venv"
    install=(uv pip install --quiet --compile-bytecode --python "$venv/bin/python")
  elif [ -n "$python" ]; then
    "$python" -m venv --clear "$venv"
    install=("$venv/bin/python" -m pip install --quiet --disable-pip-version-check)
  else
    echo "thesis-repro needs Python 3.10 or 3.11, or uv to fetch one. Install either." >&2
    exit 2
  fi
  "${install[@]}" --requirement "$root/requirements/thesis.txt" >&2
  "${install[@]}" --no-deps --editable "$root" >&2
}

# The stamp is written last, so an interrupted install is done again.
stamp="$root $(cat "$root/requirements/thesis.txt" "$root/setup.py" | cksum)"
if [ "$(cat "$venv/stamp" 2>/dev/null)" != "$stamp" ]; then
  build_environment
  echo "$stamp" >"$venv/stamp"
fi
