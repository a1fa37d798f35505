from support import output_of, python


def test_importing_and_training_load_no_heavy_library():
    script = """
        import sys
        from support import classes, classifier, fit
        fit(classifier(), *classes(), 1)
        print(*{name.split(".")[0] for name in sys.modules})
    """
    loaded = set(output_of(python(script)).split())
    assert "ranvier" in loaded
    assert not loaded & {"sklearn", "jax", "rich", "typer", "scipy", "joblib", "duckdb", "matplotlib"}
