"""The files of a store: segments, batches and blobs."""
