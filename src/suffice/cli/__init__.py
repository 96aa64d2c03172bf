"""The `suffice` command: a file per subcommand, which parses, calls and prints."""
