"""Start other processes: one supervised command, or a pool of workers."""
