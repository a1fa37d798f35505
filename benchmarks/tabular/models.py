"""Each library's default model, with the least preparation that lets it take a raw frame."""

from sklearn import neural_network
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

NAMES = ("catboost", "lightgbm", "realmlp", "sklearn", "ranvier", "ranvier-single")


def build(name, x, classifies):
    kind = "Classifier" if classifies else "Regressor"
    numbers = list(x.select_dtypes("number"))
    words = [column for column in x if column not in numbers]
    filled = FunctionTransformer(
        lambda rows: rows.astype(dict.fromkeys(words, object)).fillna(dict.fromkeys(words, "?"))
    )
    match name:
        case "catboost":
            import catboost

            model = getattr(catboost, f"CatBoost{kind}")(cat_features=words, verbose=0, allow_writing_files=False)
            return make_pipeline(filled, model)
        case "lightgbm":
            import lightgbm

            coded = FunctionTransformer(lambda rows: rows.astype(dict.fromkeys(words, "category")))
            return make_pipeline(coded, getattr(lightgbm, f"LGBM{kind}")(verbose=-1))
        case "realmlp":
            import pytabkit

            advised = {"use_ls": False, "val_metric_name": "cross_entropy"} if classifies else {}
            imputed = FunctionTransformer(lambda rows: rows.fillna(x[numbers].median()))
            return make_pipeline(filled, imputed, getattr(pytabkit, f"RealMLP_TD_{kind}")(random_state=0, **advised))
        case "sklearn":
            encode = make_column_transformer(
                (make_pipeline(SimpleImputer(), StandardScaler()), numbers),
                (OneHotEncoder(handle_unknown="ignore", sparse_output=False), words),
            )
            model = getattr(neural_network, f"MLP{kind}")(random_state=0, early_stopping=True)
            scaled = model if classifies else TransformedTargetRegressor(model, transformer=StandardScaler())
            return make_pipeline(filled, encode, scaled)
    import ranvier

    return getattr(ranvier, f"Table{kind}")(ensemble=1 if name == "ranvier-single" else 5)
