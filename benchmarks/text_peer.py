"""The peer for free text: TF-IDF and a tuned logistic regression."""

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.pipeline import Pipeline, make_pipeline


def text_pipeline() -> Pipeline:
    """An estimator of a sequence of strings, none of them missing."""
    return make_pipeline(
        TfidfVectorizer(ngram_range=(1, 2), min_df=2, sublinear_tf=True),
        GridSearchCV(
            LogisticRegression(solver="newton-cg"),
            {"alpha": [1, 0.3, 0.1, 0.03, 0.01]},
            scoring="neg_log_loss",
            cv=StratifiedKFold(3, shuffle=True, random_state=0),
        ),
    )
