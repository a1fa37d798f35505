"""Reads WAV files, and turns them into sequences of log-mel features."""
