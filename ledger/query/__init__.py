"""The Parquet cache, the DuckDB views over it, and all SQL that names the `internal` schema.

`reader` hands out a `session`, over what `cache` and `parts` wrote. `engine`, `columns` and
`selection` build SQL. Each other module answers one kind of question, and is named for it.
"""
