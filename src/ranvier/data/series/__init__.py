"""Time series: from a table of readings to the windows that a network reads."""
