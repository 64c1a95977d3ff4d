name: Tests

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  portable:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, windows-latest, macos-latest]
        python: ["3.11", "3.14"]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 30
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: ${{ matrix.python }}
      - name: Install software OpenGL
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install -y --no-install-recommends libegl1 libegl-mesa0 libgl1 libgl1-mesa-dri
      - name: A first run, with the bare install
        run: |
          python -m pip install .
          python tests/first_run.py ${{ runner.os == 'Linux' && '--draw' || '' }}
      - name: The portable tests
        # With CI=true a test fails if it lacks something, such as root or an extra that this system cannot have.
        run: |
          python -m pip install --editable ".[test,network,ros]"
          CI=false python -m pytest -m portable
