name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:
    inputs:
      notebook:
        description: The notebook to run at the paper profile, on a self-hosted GPU runner
        type: choice
        options: [lwbna, swin_unetr, patches, vlfat]
      data:
        description: phantom, or a data set that is in the runner's OCTLIB_DATA
        default: phantom

permissions:
  contents: read

jobs:
  quick:
    if: github.event_name != 'workflow_dispatch'
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: make test
      - run: make test-notebooks
      - run: make lint
      - run: make run
      - run: .venv/bin/octlib run study
      - run: .venv/bin/octlib redraw --check
      - run: .venv/bin/playwright install --with-deps chromium
      - run: make browser
      - run: .venv/bin/octlib report --out report/published
      - run: .venv/bin/octlib report runs figures --out report/quick
      - uses: actions/upload-artifact@v4
        with:
          name: report
          path: report
      - uses: actions/upload-pages-artifact@v3
        with:
          path: report/published

  site:
    if: github.event_name == 'push' && vars.DEPLOY_REPORT == 'true'
    needs: quick
    runs-on: ubuntu-latest
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - id: deployment
        uses: actions/deploy-pages@v4

  paper:
    if: github.event_name == 'workflow_dispatch'
    runs-on: [self-hosted, gpu]
    timeout-minutes: 7200
    env:
      NOTEBOOK: ${{ inputs.notebook }}
      DATA: ${{ inputs.data }}
    steps:
      - uses: actions/checkout@v4
      - run: make .venv/.ready
      - run: .venv/bin/octlib run "$NOTEBOOK" --profile paper --data "$DATA" --publish
      # From figures/, which holds no picture of a real scan.
      - run: .venv/bin/octlib report --out report
      - uses: actions/upload-artifact@v4
        with:
          name: paper-report
          path: report
