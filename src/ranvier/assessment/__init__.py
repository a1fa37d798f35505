"""How good a model is: scores with their uncertainty, baselines, and what to doubt."""
