name: Evidence ledger
description: Run tests or evals, store their results, gate on them, and report the evidence.
branding:
  icon: book
  color: blue

inputs:
  command:
    description: The one command that runs the tests. With it, `ledger ci` does the whole job.
    default: ""
  remote:
    description: With a command, where the history is kept, such as git:origin or s3://BUCKET/PREFIX.
    default: ""
  rerun:
    description: With a command, the template that runs chosen cases, for a runner that ledger does not know.
    default: ""
  repeat-new:
    description: With a command, how many times to run each new case.
    default: ""
  leg:
    description: This job's shard or matrix leg. By default, its id and its values of the matrix.
    default: ""
  results:
    description: Result files, folders or globs to import, one to a line.
    default: ""
  store:
    description: The store's folder.
    default: store
  gate:
    description: Without a command, whether to judge this workflow run's trials.
    default: "true"
  policy:
    description: The gate's policy file. For a pull request it is read from the base.
    default: ""
  require-history:
    description: Without a command, false lets a run pass before any case has enough history.
    default: ""
  review:
    description: Whether to check a pull request's evidence against its base. By default, only without a command.
    default: ""
  base:
    description: The commit that a change is held against. By default, the tip of its base.
    # Not `pull_request.base.sha`, which stays behind when the base moves on.
    default: >-
      ${{ github.event.merge_group.base_sha || (github.event.pull_request.base.ref
      && format('refs/remotes/origin/{0}', github.event.pull_request.base.ref)) || '' }}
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
    value: ${{ steps.ci.outputs.verdict || steps.gate.outputs.verdict }}
  decision:
    description: The id of the gate's decision.
    value: ${{ steps.ci.outputs.decision || steps.gate.outputs.decision }}

# Inputs reach the shell only through `env`, so that none but `command` can become one. Likewise,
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
      run: bash "$GITHUB_ACTION_PATH/action/install.sh"

    - name: Name the leg
      id: leg
      shell: bash
      env:
        PYTHON: ${{ steps.install.outputs.python }}
        LEG: ${{ inputs.leg }}
        MATRIX: ${{ toJSON(matrix) }}
      run: |
        "$PYTHON" -I "$GITHUB_ACTION_PATH/action/leg.py"

    - name: Find the base
      id: base
      shell: bash
      env:
        BASE: ${{ inputs.base }}
        PULL_HEAD: ${{ github.event.pull_request.head.sha }}
      run: |
        commit() { git rev-parse --quiet --verify --end-of-options "$1^{commit}" 2> /dev/null; }
        # A shallow checkout lacks the base's branch, but may hold the merge onto its tip.
        if [[ $BASE == refs/remotes/* && -n $PULL_HEAD && $(commit HEAD^2) == "$PULL_HEAD" ]]; then
          BASE=$(commit "$BASE" || commit HEAD^1)
        fi
        echo "ref=${BASE//$'\n'/ }" >> "$GITHUB_OUTPUT"

    - name: Review the evidence
      id: review
      if: >-
        ${{ inputs.base != ''
        && (inputs.review == 'true' || (inputs.review == '' && inputs.command == '')) }}
      shell: bash
      env:
        LEDGER_STORE: ${{ inputs.store }}
        BASE: ${{ steps.base.outputs.ref }}
      run: ledger review --base="$BASE" --format github --summary="$GITHUB_STEP_SUMMARY"

    - name: Run and judge the tests
      id: ci
      if: ${{ !cancelled() && steps.install.outcome == 'success' && inputs.command != '' }}
      shell: bash
      # The tests inherit these, so they have names that no project uses.
      env:
        LEDGER_ACTION_COMMAND: ${{ inputs.command }}
        LEDGER_ACTION_RESULTS: ${{ inputs.results }}
        LEDGER_ACTION_STORE: ${{ inputs.store }}
        LEDGER_ACTION_REMOTE: ${{ inputs.remote }}
        LEDGER_ACTION_POLICY: ${{ inputs.policy }}
        LEDGER_ACTION_RERUN: ${{ inputs.rerun }}
        LEDGER_ACTION_REPEAT_NEW: ${{ inputs.repeat-new }}
        LEDGER_ACTION_LEG: ${{ steps.leg.outputs.name }}
      run: bash "$GITHUB_ACTION_PATH/action/ci.sh"

    - name: Import results
      id: import
      if: >-
        ${{ !cancelled() && steps.install.outcome == 'success'
        && inputs.command == '' && inputs.results != '' }}
      shell: bash
      env:
        LEDGER_STORE: ${{ inputs.store }}
        RESULTS: ${{ inputs.results }}
        LEG: ${{ steps.leg.outputs.name }}
        REMOTE: ${{ inputs.remote }}
      run: |
        [ -z "$REMOTE" ] || echo "::warning::The input remote is used only with a command."
        paths=()
        while read -r path; do
          [ -z "$path" ] || paths+=("$path")
        done <<< "$RESULTS"
        resume=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
        echo "::stop-commands::$resume"
        trap 'echo "::$resume::"' EXIT
        ledger import --here --leg="$LEG" -- "${paths[@]}" 2>&1

    - name: Gate
      id: gate
      if: >-
        ${{ !cancelled() && steps.install.outcome == 'success' && inputs.command == ''
        && steps.import.outcome != 'failure' && inputs.gate == 'true' }}
      shell: bash
      env:
        LEDGER_STORE: ${{ inputs.store }}
        BASE: ${{ steps.base.outputs.ref }}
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
        ledger show "$decision"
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
        ${{ !cancelled() && inputs.publish == 'true' && github.event.pull_request.number
        && (steps.ci.outputs.decision || steps.gate.outputs.decision) }}
      shell: bash
      env:
        LEDGER_STORE: ${{ inputs.store }}
        LEDGER_FORGE_TOKEN: ${{ inputs.token }}
        DECISION: ${{ steps.ci.outputs.decision || steps.gate.outputs.decision }}
        KEY: ${{ inputs.key }}
        # `ledger ci` judges one leg, so each keeps a comment of its own.
        LEG: ${{ inputs.command && steps.leg.outputs.digest }}
      run: |
        # A fork's token cannot comment, and that must not change the verdict.
        ledger publish "$DECISION" --key="$KEY${LEG:+-$LEG}" \
          --link="$GITHUB_SERVER_URL/$GITHUB_REPOSITORY/actions/runs/$GITHUB_RUN_ID" \
          || echo "::warning::The decision was not posted; it is in the job's summary."
