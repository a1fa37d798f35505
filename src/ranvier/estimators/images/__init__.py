"""The parts of ImageClassifier."""
