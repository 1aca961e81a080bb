"""Taking a whole site elsewhere: into a backup, out of one, or to another database and store."""
