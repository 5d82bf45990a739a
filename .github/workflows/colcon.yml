# colcon test on the official ROS 2 images. Checked with actionlint; it has not been run.
name: colcon

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 90
    container: ros:${{ matrix.distribution }}-ros-base
    strategy:
      fail-fast: false
      matrix:
        distribution: [jazzy, kilted, lyrical]
    defaults:
      run:
        shell: bash
    env:
      DEBIAN_FRONTEND: noninteractive
      PIP_EXTRA_INDEX_URL: https://download.pytorch.org/whl/cpu # torch without CUDA
      ROS_DISTRO: ${{ matrix.distribution }}
    steps:
      - uses: actions/checkout@v5

      - name: Install what package.xml declares
        run: |
          apt-get update
          apt-get install --yes python3-dev python3-venv
          rosdep update --include-eol-distros --rosdistro "$ROS_DISTRO"
          rosdep install --from-paths src --ignore-src --default-yes

      - name: Make the virtual environment over the system's packages, and build
        run: |
          source "/opt/ros/$ROS_DISTRO/setup.bash"
          make setup-test

      - name: Test
        run: |
          source "/opt/ros/$ROS_DISTRO/setup.bash"
          source tools/env.sh
          export OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 PYTEST_ADDOPTS="--numprocesses=auto --dist=worksteal"
          python -m colcon test --base-paths src --executor sequential --event-handlers console_direct+ \
            --pytest-args --numprocesses=auto --dist=worksteal
          python -m colcon test-result --verbose
