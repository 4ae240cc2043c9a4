#!/usr/bin/env bash
# Give the action's inputs to `ledger ci`, which writes the step's outputs itself.
set -eo pipefail

flags=(--store="$LEDGER_ACTION_STORE")
add() { [ -z "$2" ] || flags+=("$1=$2"); }
add --remote "$LEDGER_ACTION_REMOTE"
add --leg "$LEDGER_ACTION_LEG"
add --rerun "$LEDGER_ACTION_RERUN"
add --repeat-new "$LEDGER_ACTION_REPEAT_NEW"
add --policy "$LEDGER_ACTION_POLICY"
while read -r path; do
  add --results "$path"
done <<< "$LEDGER_ACTION_RESULTS"

# ledger needs the words to know the runner. They are read as a `run` step would read them.
words=()
assignment="words=($LEDGER_ACTION_COMMAND"$'\n)'
if [[ ${LEDGER_ACTION_COMMAND%$'\n'} == *[!\\]$'\n'* ]] || ! "$BASH" -n -c "$assignment"; then
  echo "::error::The input command takes one command. Put pipes, && and further lines in a script."
  exit 2
fi
eval "$assignment"
exec ledger ci "${flags[@]}" -- "${words[@]}"
