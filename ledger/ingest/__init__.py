"""Put trials into the store, each once.

`files.import_files` takes result files through these steps:

1. find the files, and unpack them: `ledger.sources.discovery`
2. identify each file's format: `ledger.formats.registry`
3. look for an earlier import of the file: `import_records` and `earlier_imports`
4. read its rows, and make trials of them: `rows`, under the user's `conventions`
5. drop duplicates, and refuse conflicts: `duplicates`
6. write all that is left as one append: `staging`

`appender` takes a program's own trials through steps 5 and 6.
"""
