"""From raw text to words, terms and characters."""
