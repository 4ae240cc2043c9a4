"""The Parquet cache and the DuckDB views over it."""
