"""The page and the terminal summary of a trained model. Neither shows any one sample."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from snpgrove.prediction.accuracy import ADJUSTED, ALL
from snpgrove.prediction.contributions import ranked_leads
from snpgrove.prediction.learning.cross_validation import OURS
from snpgrove.prediction.predictor import Predictor
from snpgrove.report import charts
from snpgrove.report.svg import as_svg
from snpgrove.version import __version__

MEASURES = {
    "R": "correlation",
    "R2": "R²",
    "AUC": "AUC",
    "SLOPE": "calibration slope",
    "OBSERVED_OVER_EXPECTED": "observed over expected cases",
}
MODELS = {OURS: "snpgrove", "GBLUP": "GBLUP", "covariates": "Covariates alone"}
METHODS = {
    "sparse": "Sparse effects, with dominance and interactions",
    "ridge": "Ridge regression",
    "kernel": "Gaussian kernel",
    "boosting": "Boosted trees",
    "forest": "Random forest",
}
SHOWN_LOCI = 10


@dataclass(frozen=True)
class Assessment:
    """Lists have an entry for each of the model's scores."""

    model: Predictor
    accuracy: pd.DataFrame
    calibration: list[pd.DataFrame]
    weights: list[dict[str, float]]
    n_folds: int
    fold_column: str | None
    n_axes: int
    n_candidates: int  # genotyped samples that were not trained on

    def outcomes(self) -> list[tuple[str | None, pd.DataFrame]]:
        """The accuracy of the trait, or of each class."""
        if "CLASS" not in self.accuracy:
            return [(None, self.accuracy)]
        return [(str(label), rows) for label, rows in self.accuracy.groupby("CLASS", sort=False)]


def training_summary(assessment: Assessment) -> str:
    lines = [f"{assessment.model.trait}: {_design(assessment)}"]
    for label, accuracy in assessment.outcomes():
        start = "" if label is None else f"{label}: "
        lines += [f"  {start}{finding}" for finding in _findings(assessment, accuracy)]
    return "\n".join(lines)


def training_page(assessment: Assessment) -> str:
    model = assessment.model
    parts = zip(assessment.outcomes(), assessment.calibration, assessment.weights, strict=True)
    sections = [
        {
            "label": label,
            "findings": _findings(assessment, accuracy),
            "accuracy": _accuracy_rows(model, accuracy),
            "chart": Markup(as_svg(_calibration_chart(model, calibration))),
            "weights": {METHODS[k]: w / (sum(weights.values()) or 1) for k, w in weights.items()},
        }
        for (label, accuracy), calibration, weights in parts
    ]
    shares = ranked_leads(model).head(SHOWN_LOCI)
    loci = model.variants.iloc[shares.index].assign(SHARE=shares.to_numpy())
    loader = PackageLoader("snpgrove.report")
    template = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    return template.get_template("training.html").render(
        assessment=assessment,
        model=model,
        design=_design(assessment),
        sections=sections,
        loci=loci.assign(ID=loci["ID"].map(charts.shortened)).to_dict("records"),
        version=__version__,
    )


def _design(assessment: Assessment) -> str:
    model, column = assessment.model, assessment.fold_column
    folds = f"{assessment.n_folds} " + ("random folds" if column is None else f"folds by {column}")
    return (
        f"A model of {len(model.variants):,} variants, trained on {model.n_samples:,} samples and "
        f"cross-validated in {folds}."
    )


def _findings(assessment: Assessment, accuracy: pd.DataFrame) -> list[str]:
    table = accuracy.set_index(["MODEL", "SAMPLES", "MEASURE"])[["VALUE", "LOW", "HIGH"]]
    measure = "AUC" if assessment.model.classes else "R"
    others = " and ".join(
        f"{name} {table.loc[key, ALL, measure]['VALUE']:.3f}"
        for key, name in [("GBLUP", "GBLUP has"), ("covariates", "the covariates alone")]
        if key in _shown_models(assessment.model)
    )
    ours, left = _estimate(table.loc[OURS, ALL, measure]), table.loc[OURS, ADJUSTED, "R"]
    findings = [f"The held-out {MEASURES[measure]} is {ours}; {others}."]
    findings.append(f"Adjusted for ancestry and covariates, the correlation is {_estimate(left)}.")
    if not left["LOW"] > 0:
        findings.append("So there is no evidence that the model predicts anything beyond those.")
    return findings


def _shown_models(model: Predictor) -> list[str]:
    return [name for name in MODELS if name != "covariates" or model.covariates]


def _estimate(row: pd.Series) -> str:
    if np.isnan(row["VALUE"]):
        return "NA"
    return f"{row['VALUE']:.3f} ({row['LOW']:.3f} to {row['HIGH']:.3f})"


def _accuracy_rows(model: Predictor, accuracy: pd.DataFrame) -> list[list[str]]:
    """The headings, then a row for each measure."""
    shown = _shown_models(model)
    rows = [["Samples", "Measure", "Number", *(MODELS[name] for name in shown)]]
    for _, group in accuracy.groupby(["SAMPLES", "MEASURE"], sort=False):
        first, by_model = group.iloc[0], group.set_index("MODEL")
        labels = [first["SAMPLES"].capitalize(), MEASURES[first["MEASURE"]], f"{first['N']:,}"]
        rows.append(labels + [_estimate(by_model.loc[name]) for name in shown])
    return rows


def _calibration_chart(model: Predictor, table: pd.DataFrame) -> charts.Chart:
    titles = (
        ("Predicted probability", "Share observed") if model.classes else ("Prediction", "Trait")
    )
    x, y = (charts.number_axis(title, table.to_numpy().ravel()) for title in titles)
    marks: list[charts.Mark] = [
        charts.Line([x.start, x.end], [x.start, x.end], charts.GREY, dashed=True),
        charts.uprights(table["PREDICTED"], table["LOW"], table["HIGH"], charts.BLUE),
        charts.Dots(table["PREDICTED"], table["OBSERVED"], charts.BLUE, size=8),
    ]
    (box,) = charts.side_by_side([400], 280)
    return charts.Chart("Calibration", [charts.Panel(box, x, y, marks)])
