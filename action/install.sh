#!/usr/bin/env bash
# Install the action's own checkout. Later steps get `ledger`, and keep their own Python.
set -euo pipefail

python=${PYTHON:-python3}
home=$(mktemp -d "$RUNNER_TEMP/ledger-XXXXXX")
scripts="$home/venv/bin"
library="${python%/bin/*}/lib"

if compgen -G "$library/libpython3*.so*" > /dev/null \
  && [[ $(ldd "$python") != *"=> ${library%/lib}/"* ]]; then
  # The Python that was set up looks for its library under /opt/hostedtoolcache, which a
  # container has elsewhere. The loader is told by a flag, because the tests would inherit
  # LD_LIBRARY_PATH, and their own Python might then load this library.
  LD_LIBRARY_PATH="$library" "$python" -I -m venv "$home/venv"
  loader=$(ldd "$python" | grep -o '/[^ ]*/ld-[^ ]*' | tail -n 1)
  rm "$scripts/python"
  printf '#!%s\nexec %q --library-path %q --argv0 %q %q "$@"\n' \
    "$BASH" "$loader" "$library" "$scripts/python" "$python" > "$scripts/python"
  chmod +x "$scripts/python"
else
  "$python" -I -m venv "$home/venv"
  [ -d "$scripts" ] || scripts="$home/venv/Scripts"
fi

"$scripts/python" -I -m pip install --quiet --disable-pip-version-check --no-compile \
  --constraint "$GITHUB_ACTION_PATH/requirements.lock" "${GITHUB_ACTION_PATH}[s3]"
mkdir "$home/path"
cp "$scripts"/ledger* "$home/path"
echo "$home/path" >> "$GITHUB_PATH"
echo "python=$scripts/python" >> "$GITHUB_OUTPUT"

# In a container the checkout has another owner, whom actions/checkout trusts only while it runs.
if [[ $(git -C "$GITHUB_WORKSPACE" rev-parse 2>&1) == *safe.directory* ]]; then
  git config --global --add safe.directory "$GITHUB_WORKSPACE"
fi
