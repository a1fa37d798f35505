"""What learns from text: for TextClassifier, and for the text columns of tables."""
