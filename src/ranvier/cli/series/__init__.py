"""The subcommands for time series."""
