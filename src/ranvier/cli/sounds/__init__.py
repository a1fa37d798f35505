"""The command for sounds, and for any saved SequenceClassifier."""
