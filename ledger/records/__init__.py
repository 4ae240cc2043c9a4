"""What a record is: its fields, its canonical bytes and its id. No I/O."""
