"""scikit-learn estimators over pictures and over feature matrices."""
