"""The only code that parses users' files, and the writer of result folders."""
