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
    assert not loaded & {
        "sklearn",
        "jax",
        "rich",
        "typer",
        "scipy",
        "joblib",
        "duckdb",
        "narwhals",
        "pandas",
        "matplotlib",
    }


def test_estimators_load_on_first_use_and_need_no_library_of_frames():
    script = """
        import sys
        import ranvier as rv
        print("TableClassifier" in dir(rv), "sklearn" in sys.modules)
        sys.modules.update(dict.fromkeys(["pandas", "polars", "pyarrow", "duckdb"]))  # as if not installed
        print(*rv.TableClassifier(4, ensemble=1).fit({"colour": ["red", "blue"] * 5}, [1, 2] * 5).classes_)
    """
    assert output_of(python(script)).split() == ["True", "False", "1", "2"]
