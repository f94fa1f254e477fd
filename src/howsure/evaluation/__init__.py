"""Is the uncertainty right? Scores, comparisons, and reports.

| Files                                          | Job                                           |
|------------------------------------------------|-----------------------------------------------|
| `row_scores`, `histogram`, `horizon`           | Each row's loss, and weights for censoring.   |
| `ranking`, `*_scores`, `scorers`               | The scores of each kind of outcome.           |
| `bootstrap`, `scoring`                         | Their intervals, paired with a baseline.      |
| `labels`, `subgroups`, `arms`, `shift`         | What else an evaluation has.                  |
| `verdict`                                      | All that, in plain words.                     |
| `evaluation`                                   | `evaluate`, and its result.                   |
| `stitched`, `cross_validation`                 | Out-of-fold predictions.                      |
| `validation`, `comparison`, `questionnaire`    | `validate`, `compare` and `shortlist`.        |
| `display`, `plots`, `model_report`, `report`   | Results on a screen, and on paper.            |
"""

from howsure.evaluation.comparison import Comparison, compare
from howsure.evaluation.evaluation import Evaluation, evaluate
from howsure.evaluation.questionnaire import shortlist
from howsure.evaluation.validation import validate

__all__ = ["Comparison", "Evaluation", "compare", "evaluate", "shortlist", "validate"]
