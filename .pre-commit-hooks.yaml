# A pin goes wrong when its file changes, so both hooks run whatever is staged.
- id: ledger-pins
  name: ledger pins
  description: Check the hashes that the repository's documents quote.
  language: python
  entry: ledger pins --quiet
  args: ["."]
  pass_filenames: false
  always_run: true

- id: ledger-verify
  name: ledger verify
  description: Check that the store is whole, and has only been added to since the last commit.
  language: python
  entry: ledger verify
  args: [--since, HEAD]
  pass_filenames: false
  always_run: true
