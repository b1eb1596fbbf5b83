# Sourced by the other scripts. Sets $root and $venv, and builds the environment from its lock file
# unless it is up to date. THESIS_REPRO_STACK chooses thesis (Keras 2, the default), current
# (Keras 3), backbones (that, with keras-hub) or frameworks (Keras 3 with JAX and PyTorch too).
# It needs uv, or a Python that the stack supports.
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
stack=${THESIS_REPRO_STACK:-thesis}
case "$stack" in
  thesis) venv="$root/.venv" versions=(3.11 3.10) ;;
  current | backbones) venv="$root/.venv-$stack" versions=(3.12 3.13) ;;
  frameworks) venv="$root/.venv-frameworks" versions=(3.11 3.12) ;;
  docs) venv="$root/.venv-docs" versions=(3.12 3.13 3.11 3.10) ;;
  *)
    echo "THESIS_REPRO_STACK must be thesis, current, backbones or frameworks, not '$stack'." >&2
    exit 2
    ;;
esac

find_python() {
  local version candidate
  for version in "${versions[@]}"; do
    for candidate in "python$version" python3 python \
      "${PYENV_ROOT:-$HOME/.pyenv}/versions/$version".*/bin/python; do
      if [[ "$("$candidate" --version 2>/dev/null)" == "Python $version."* ]]; then
        "$candidate" -c 'import sys; print(sys.executable)'
        return
      fi
    done
  done
}

build_environment() {
  local python install
  python=$(find_python)
  echo "Installing into $venv. This happens once." >&2
  if command -v uv >/dev/null; then
    uv venv --quiet --seed --allow-existing --python "${python:-${versions[0]}}" "$venv"
    install=(uv pip install --quiet --python "$venv/bin/python")
    # Python compiles only what it imports, unless it may not keep that.
    [ -z "${PYTHONDONTWRITEBYTECODE:-}" ] || install+=(--compile-bytecode)
  elif [ -n "$python" ]; then
    "$python" -m venv --clear "$venv"
    install=("$venv/bin/python" -m pip install --quiet --disable-pip-version-check)
  else
    echo "The $stack stack needs Python ${versions[0]} or ${versions[1]}, or uv to fetch one." \
      "Install either, or set THESIS_REPRO_STACK to the other stack (thesis or current)." >&2
    exit 2
  fi
  "${install[@]}" --requirement "$root/requirements/$stack.txt" >&2
  "${install[@]}" --no-deps --editable "$root" >&2
  if [[ "$stack" == frameworks && "$(uname)" == Linux ]]; then
    install_torch_for_cpu
  fi
}

# On Linux, the plain release of PyTorch brings several GB of CUDA. Only its build for the CPU
# matches this version, and pip finds that if PIP_FIND_LINKS or PIP_EXTRA_INDEX_URL offers it.
install_torch_for_cpu() {
  "$venv/bin/python" -m pip install --quiet --no-deps --no-compile 'torch==2.13.0+cpu' >&2 ||
    echo "pip found no build of PyTorch for the CPU, so its tests will be skipped." >&2
}

# The stamp is written last, so an interrupted install is done again.
stamp="$root $(cat "$root/requirements/$stack.txt" "$root/setup.py" | cksum)"
if [ "$(cat "$venv/stamp" 2>/dev/null)" != "$stamp" ]; then
  build_environment
  echo "$stamp" >"$venv/stamp"
fi
