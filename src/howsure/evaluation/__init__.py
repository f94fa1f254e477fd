"""Is the uncertainty right? Scores, comparisons, and reports."""

from howsure.evaluation.comparison import Comparison, compare
from howsure.evaluation.evaluation import Evaluation, evaluate
from howsure.evaluation.questionnaire import shortlist

__all__ = ["Comparison", "Evaluation", "compare", "evaluate", "shortlist"]
