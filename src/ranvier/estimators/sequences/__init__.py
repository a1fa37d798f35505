"""The parts of SequenceClassifier: checking and encoding its inputs, and choosing its network."""
