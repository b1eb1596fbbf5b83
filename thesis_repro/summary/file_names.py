"""Name the pages and the pictures that each kind of result saves beside its ledger."""

PAGE = "summary.html"
MARKDOWN = "summary.md"
METRICS_PLOT = "metrics.svg"
RISK_PLOT = "risk_complexity"  # it is saved in two formats

OF_EVALUATION = (PAGE, MARKDOWN, METRICS_PLOT)
OF_CERTIFICATION = (PAGE, f"{RISK_PLOT}.png", f"{RISK_PLOT}.pdf")
