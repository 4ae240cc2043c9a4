"""From the paths that a user gives to text that can be read: folders, archives, encodings."""
