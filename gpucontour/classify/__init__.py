"""PCA, LDA, the tree of classifiers, and calibration."""
