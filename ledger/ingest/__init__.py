"""Files and trials in, each once."""
