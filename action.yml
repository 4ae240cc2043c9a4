name: Evidence ledger
description: Store test and eval results, gate on them, review the evidence, and report it.
branding:
  icon: book
  color: blue

inputs:
  results:
    description: Result files, folders or globs to import, one to a line.
    default: ""
  store:
    description: The store's folder.
    default: store
  gate:
    description: Whether to judge this workflow run's trials.
    default: "true"
  policy:
    description: The gate's policy file. For a pull request it is read from the base.
    default: ""
  require-history:
    description: With false, a run can pass before any case has enough history.
    default: ""
  review:
    description: Whether to check a pull request's evidence against its base.
    default: "true"
  base:
    description: The commit that a pull request is held against.
    default: ${{ github.event.pull_request.base.sha }}
  report:
    description: The HTML page to write. Empty for none.
    default: ledger-report.html
  publish:
    description: Whether to keep the gate's decision in a comment on the pull request.
    default: "true"
  key:
    description: Jobs with different keys keep different comments.
    default: gate
  token:
    description: The token that writes the comment.
    default: ${{ github.token }}
  python-version:
    description: The Python to set up for ledger alone. Empty to use the runner's python3.
    default: "3.12"

outputs:
  verdict:
    description: The gate's verdict, which is pass, fail or insufficient.
    value: ${{ steps.gate.outputs.verdict }}
  decision:
    description: The id of the gate's decision.
    value: ${{ steps.gate.outputs.decision }}

# Inputs reach the shell only through `env`, so that no value can become a command. Likewise,
# `stop-commands` keeps the runner from obeying a case's name or message in the log.
runs:
  using: composite
  steps:
    - name: Set up Python
      id: python
      if: ${{ inputs.python-version != '' }}
      uses: actions/setup-python@v6
      with:
        python-version: ${{ inputs.python-version }}
        update-environment: false

    - name: Install ledger
      id: install
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        home=$(mktemp -d "$RUNNER_TEMP/ledger-XXXXXX")
        "${PYTHON:-python3}" -I -m venv "$home/venv"
        scripts="$home/venv/bin"
        [ -d "$scripts" ] || scripts="$home/venv/Scripts"
        "$scripts/pip" install --quiet --disable-pip-version-check \
          --constraint "$GITHUB_ACTION_PATH/requirements.lock" "$GITHUB_ACTION_PATH"
        # Later steps get `ledger`, and keep their own Python.
        mkdir "$home/path"
        cp "$scripts"/ledger* "$home/path"
        echo "$home/path" >> "$GITHUB_PATH"

    - name: Review the evidence
      id: review
      if: ${{ inputs.review == 'true' && inputs.base != '' }}
      shell: bash
      env:
        LEDGER_STORE: ${{ inputs.store }}
        BASE: ${{ inputs.base }}
      run: |
        ledger review --base="$BASE" --format markdown >> "$GITHUB_STEP_SUMMARY" || true
        ledger review --base="$BASE" --format github

    - name: Import results
      id: import
      if: ${{ !cancelled() && steps.install.outcome == 'success' && inputs.results != '' }}
      shell: bash
      env:
        LEDGER_STORE: ${{ inputs.store }}
        RESULTS: ${{ inputs.results }}
      run: |
        paths=()
        while read -r path; do
          [ -z "$path" ] || paths+=("$path")
        done <<< "$RESULTS"
        resume=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
        echo "::stop-commands::$resume"
        trap 'echo "::$resume::"' EXIT
        ledger import --here -- "${paths[@]}" 2>&1

    - name: Gate
      id: gate
      if: >-
        ${{ !cancelled() && steps.install.outcome == 'success'
        && steps.import.outcome != 'failure' && inputs.gate == 'true' }}
      shell: bash
      env:
        LEDGER_STORE: ${{ inputs.store }}
        BASE: ${{ inputs.base }}
        POLICY: ${{ inputs.policy }}
        MAIN: ${{ github.event.repository.default_branch }}
        REQUIRE_HISTORY: ${{ inputs.require-history }}
      run: |
        resume=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
        echo "::stop-commands::$resume"
        trap 'echo "::$resume::"' EXIT
        exec 2>&1
        scratch=$(mktemp -d "$RUNNER_TEMP/ledger-XXXXXX")
        flags=(--run "$GITHUB_RUN_ID")
        if [ -n "$POLICY" ] && [ -n "$BASE" ]; then
          # A pull request must not loosen its own check.
          git show --end-of-options "$BASE:./$POLICY" > "$scratch/policy.toml" || {
            echo "The base must be fetched (fetch-depth: 0), and must have the policy."
            exit 2
          }
          flags+=(--policy "$scratch/policy.toml")
        elif [ -n "$POLICY" ]; then
          flags+=(--policy "$POLICY")
        elif [ -n "$MAIN" ]; then
          flags+=(--main "$MAIN")
        fi
        case "$REQUIRE_HISTORY" in
          true) flags+=(--require-history) ;;
          false) flags+=(--no-require-history) ;;
        esac
        status=0
        ledger gate "${flags[@]}" --format json > "$scratch/gate.json" || status=$?
        case "$status" in
          0) verdict=pass ;;
          1) verdict=fail ;;
          3) verdict=insufficient ;;
          *) exit "$status" ;;
        esac
        decision=$(sed -E 's/^\{"id":"([0-9a-f]{64})".*/\1/' "$scratch/gate.json")
        printf 'verdict=%s\ndecision=%s\n' "$verdict" "$decision" >> "$GITHUB_OUTPUT"
        ledger publish "$decision" --dry-run >> "$GITHUB_STEP_SUMMARY"
        # Asked again, the gate gives the same decision, now in words.
        ledger gate "${flags[@]}" || true
        exit "$status"

    - name: Write the report
      id: report
      if: ${{ !cancelled() && steps.install.outcome == 'success' && inputs.report != '' }}
      shell: bash
      env:
        LEDGER_STORE: ${{ inputs.store }}
        REPORT: ${{ inputs.report }}
      run: ledger report --output="$REPORT" --title="$GITHUB_REPOSITORY"

    - name: Publish the decision
      id: publish
      if: >-
        ${{ !cancelled() && inputs.publish == 'true' && steps.gate.outputs.decision != ''
        && github.event.pull_request.number }}
      shell: bash
      env:
        LEDGER_STORE: ${{ inputs.store }}
        LEDGER_FORGE_TOKEN: ${{ inputs.token }}
        DECISION: ${{ steps.gate.outputs.decision }}
        KEY: ${{ inputs.key }}
      run: |
        # A fork's token cannot comment, and that must not change the verdict.
        ledger publish "$DECISION" --key="$KEY" \
          --link="$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID" \
          || echo "::warning::The decision was not posted; it is in the job's summary."
