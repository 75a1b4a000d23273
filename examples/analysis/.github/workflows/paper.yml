# Set the repository variable ROCFRAME to what pip should install: git+<the URL of rocframe>@<a commit>
name: paper
on: [push, pull_request]
jobs:
  build:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with: {python-version: "3.11"}
      - run: sudo apt-get update && sudo apt-get install -y --no-install-recommends texlive-pictures lmodern
      - run: pip install "$ROCFRAME"
        env: {ROCFRAME: "${{ vars.ROCFRAME }}"}
      - run: make
      # Also when a requirement has failed: the summary then says which.
      - run: cat out/summary.md >> "$GITHUB_STEP_SUMMARY"
        if: ${{ !cancelled() && hashFiles('out/summary.md') != '' }}
      - uses: actions/upload-artifact@v4
        with: {name: paper, path: out/paper.pdf}
