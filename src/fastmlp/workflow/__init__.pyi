from .explaining import ColumnRanking, rank_columns
from .fitting import fit_and_score
from .holding import HoldOut, hold_out
from .outputs import check_output, unused_model_path
from .predicting import write_predictions
from .reports import Evaluation, TrainingReport, score_lines, scores_in_words
from .scoring import evaluate, read_for, score, stored_scores

__all__ = [
    "ColumnRanking",
    "Evaluation",
    "HoldOut",
    "TrainingReport",
    "check_output",
    "evaluate",
    "fit_and_score",
    "hold_out",
    "rank_columns",
    "read_for",
    "score",
    "score_lines",
    "scores_in_words",
    "stored_scores",
    "unused_model_path",
    "write_predictions",
]
