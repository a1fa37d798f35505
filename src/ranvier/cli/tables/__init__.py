"""The commands' work on tables, whose model is an estimator."""
