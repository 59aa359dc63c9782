# Verifies the bundle that a pull request adds as submission.tar.zst.
name: gate
on:
  pull_request:
    paths: [submission.tar.zst]
permissions:
  contents: read
jobs:
  verify:
    runs-on: ubuntu-latest
    steps:
      # The policy, the exam and the keys come from the base branch, so that a
      # submitter cannot rewrite them. This file does not: never trust a run
      # whose pull request changes more than the submission.
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          path: rules
      - uses: actions/checkout@v4
        with:
          path: submitted
      - uses: actions/setup-go@v5
        with:
          go-version: stable
          cache: false
      - run: go install github.com/study-tool/study/cmd/study@latest
      - name: Verify
        env:
          AUTHOR: ${{ github.event.pull_request.user.login }}
        run: >-
          study verify submitted/submission.tar.zst
          --policy rules/policy.jsonnet --key "rules/keys/$AUTHOR.pub"
          --markdown "$GITHUB_STEP_SUMMARY" --junit junit.xml
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: junit
          path: junit.xml
