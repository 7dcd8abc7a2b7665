name: cachelint
description: Finds prompt-caching mistakes in Python and TypeScript/JavaScript, and reports them to code scanning.
branding:
  icon: repeat
  color: orange

inputs:
  path:
    description: Files and folders to scan, one on each line, from the workspace.
    default: "."
  config:
    description: A configuration file, in place of the project's cachelint.json or pyproject.toml.
    default: ""
  baseline:
    description: A baseline file. The findings that it lists are left out.
    default: ""
  changed-only:
    description: In a pull request or merge queue, compare with the base, and count only new findings and requests that are no longer cached.
    default: "false"
  fail-on:
    description: The least severity that fails the step (note, warning or error), or never. By default it is the configuration's failOn, or else warning.
    default: ""
  upload:
    description: Upload the results to code scanning. Without it, or where it fails, findings become annotations.
    default: "true"
  category:
    description: The code scanning category. Each use of the action in a job needs its own. By default it is cachelint, and in a matrix the leg's values follow.
    default: ""
  guard:
    description: Send the code of the findings to a model, and drop false alarms. The key is read from OPENAI_API_KEY.
    default: "false"
  guard-model:
    description: The model that the guard asks.
    default: ""
  guard-base-url:
    description: An OpenAI-compatible endpoint for the guard.
    default: ""
  guard-max-calls:
    description: The most requests that the guard may send.
    default: ""

outputs:
  findings:
    description: The number of findings.
    value: ${{ steps.scan.outputs.findings }}
  errors:
    description: How many of them are errors.
    value: ${{ steps.scan.outputs.errors }}
  warnings:
    description: How many of them are warnings.
    value: ${{ steps.scan.outputs.warnings }}
  sarif-file:
    description: The path of the SARIF file, outside the workspace.
    value: ${{ steps.scan.outputs.sarif-file }}

# Values reach scripts through the environment alone, so that none is ever read as code.
runs:
  using: composite
  steps:
    # The workflow's Node may be old or absent, and setup-node would change it for the steps that follow.
    - name: Find the runner's own Node
      id: node
      uses: actions/github-script@ed597411d8f924073f98dfc5c65a23a2325f34cd # v8.0.0
      with:
        script: return process.execPath
        result-encoding: string

    - name: Name the build
      id: plan
      shell: bash
      env:
        CACHELINT_NODE: ${{ steps.node.outputs.result }}
      run: '"$CACHELINT_NODE" "$GITHUB_ACTION_PATH/scripts/build-action.js" plan'

    - name: Restore the build
      id: restore
      if: steps.plan.outputs.built != 'true'
      continue-on-error: true
      uses: actions/cache/restore@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.plan.outputs.folder }}
        key: ${{ steps.plan.outputs.key }}

    - name: Build cachelint
      id: build
      if: steps.plan.outputs.built != 'true' && steps.restore.outputs.cache-hit != 'true'
      shell: bash
      env:
        CACHELINT_NODE: ${{ steps.node.outputs.result }}
      run: '"$CACHELINT_NODE" "$GITHUB_ACTION_PATH/scripts/build-action.js" build'

    # At once, since a step at the job's end would not run after findings have failed it.
    - name: Save the build
      if: steps.build.outcome == 'success'
      continue-on-error: true
      uses: actions/cache/save@27d5ce7f107fe9357f9df03efb73ab90386fccae # v5.0.5
      with:
        path: ${{ steps.plan.outputs.folder }}
        key: ${{ steps.plan.outputs.key }}

    - name: Scan
      id: scan
      shell: bash
      env:
        CACHELINT_NODE: ${{ steps.node.outputs.result }}
        CACHELINT_ACTION: ${{ steps.plan.outputs.entry }}
        CACHELINT_MATRIX: ${{ toJSON(matrix) }}
        INPUT_CATEGORY: ${{ inputs.category }}
        INPUT_PATH: ${{ inputs.path }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_CHANGED_ONLY: ${{ inputs.changed-only }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_UPLOAD: ${{ inputs.upload }}
        INPUT_GUARD: ${{ inputs.guard }}
        INPUT_GUARD_MODEL: ${{ inputs.guard-model }}
        INPUT_GUARD_BASE_URL: ${{ inputs.guard-base-url }}
        INPUT_GUARD_MAX_CALLS: ${{ inputs.guard-max-calls }}
      run: '"$CACHELINT_NODE" "$CACHELINT_ACTION" scan'

    - name: Upload to code scanning
      id: upload
      if: steps.scan.outputs.upload == 'true'
      continue-on-error: true
      uses: github/codeql-action/upload-sarif@8aad20d150bbac5944a9f9d289da16a4b0d87c1e # v4.36.2
      with:
        sarif_file: ${{ steps.scan.outputs.sarif-file }}
        checkout_path: ${{ steps.scan.outputs.repository }}
        category: ${{ steps.scan.outputs.category }}

    - name: Conclude
      shell: bash
      env:
        CACHELINT_NODE: ${{ steps.node.outputs.result }}
        CACHELINT_ACTION: ${{ steps.plan.outputs.entry }}
        CACHELINT_RESULT: ${{ steps.scan.outputs.result-file }}
        CACHELINT_UPLOAD: ${{ steps.upload.outcome }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
      run: '"$CACHELINT_NODE" "$CACHELINT_ACTION" conclude'
