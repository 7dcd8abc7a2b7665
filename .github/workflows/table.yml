name: Capability table

on:
  schedule:
    - cron: "17 6 * * 1"
  workflow_dispatch:

permissions: {}

concurrency:
  group: table

jobs:
  compare:
    name: Compare with the newest SDKs and prices
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/setup-node@820762786026740c76f36085b0efc47a31fe5020 # v7.0.0
        with:
          node-version: 24
      - run: npm ci --no-audit --no-fund
      - name: Models and prices
        shell: bash
        run: node scripts/check-table.js | tee -a "$GITHUB_STEP_SUMMARY"
      - name: Directives and usage fields
        if: ${{ !cancelled() }}
        run: | # zizmor: ignore[adhoc-packages] the newest releases are the point; the job has no secret or write right
          npm install --no-save --no-audit --no-fund --ignore-scripts @anthropic-ai/sdk@latest @google/genai@latest \
            @aws-sdk/client-bedrock-runtime@latest openai-latest@npm:openai@latest
          npx vitest run test/capabilities/sdk.test.ts
