# Runs nightly.jsonnet against the last run that passed. The runner has study,
# its signing key and the model, and keeps its home folder between jobs.
name: nightly
on:
  schedule:
    - cron: '17 2 * * *'
  workflow_dispatch:
permissions:
  contents: read
concurrency: nightly
jobs:
  regression:
    runs-on: self-hosted
    steps:
      - uses: actions/checkout@v4
      - name: Run
        run: |
          ln -sf "$HOME/model.gguf" model.gguf
          set --
          if [ -f "$HOME/last-good.tar.zst" ]; then
            set -- -V previous="$HOME/last-good.tar.zst"
          fi
          study run nightly.jsonnet --dir tonight "$@"
      - name: Summarise
        if: ${{ !cancelled() }}
        run: study verify tonight --markdown "$GITHUB_STEP_SUMMARY"
      - name: Keep it for tomorrow
        run: study export tonight -o "$HOME/last-good.tar.zst"
