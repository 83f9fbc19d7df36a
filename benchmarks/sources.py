"""The models that other libraries train, for the benchmarks of import and predict."""


def estimator(name, trees=100, threads=1):
    """An unfitted model, with its library's default settings where nothing else is said."""
    if name == "XGBoost":
        from xgboost import XGBClassifier

        return XGBClassifier(n_estimators=trees, enable_categorical=True, n_jobs=threads)
    if name == "LightGBM":
        from lightgbm import LGBMClassifier

        return LGBMClassifier(n_estimators=trees, n_jobs=threads, verbose=-1)
    from sklearn.ensemble import RandomForestClassifier
    from sklearn.tree import DecisionTreeClassifier

    if name == "scikit-learn tree":
        return DecisionTreeClassifier(max_depth=12, random_state=0)
    return RandomForestClassifier(trees, max_depth=10, n_jobs=threads, random_state=0)
