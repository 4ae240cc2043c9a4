"""Whether an agent harness reports what really happened, from the trials of one `conform`."""
