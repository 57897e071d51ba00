"""`train`: fit and cross-validate a model of each trait, and write its files."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from snpgrove.ancestry.clusters import find_clusters
from snpgrove.ancestry.inference import Ancestry, find_ancestry
from snpgrove.ancestry.outliers import without_outliers
from snpgrove.cohort.assemble import load_cohort
from snpgrove.cohort.model import Cohort
from snpgrove.execution.runner import Runner
from snpgrove.files.writers import write_table
from snpgrove.numerics.arrays import Indices
from snpgrove.option_checks import TRAIN_FLAGS, check_options_among
from snpgrove.prediction.accuracy import Strata, accuracy_table, calibration_table
from snpgrove.prediction.applying import apply_model, prediction_columns, predictions_table
from snpgrove.prediction.learning.cross_validation import OURS
from snpgrove.prediction.learning.targets import Target, find_targets, parse_folds
from snpgrove.prediction.learning.training import Trained, Trainer
from snpgrove.prediction.model_file import save_model
from snpgrove.prediction.predictor import Predictor
from snpgrove.report.models.training_page import Assessment, training_page, training_summary
from snpgrove.workflow.by_trait import ByTrait
from snpgrove.workflow.session import open_session


@dataclass(frozen=True, repr=False, eq=False)
class TraitModel:
    """One trait's model, with the tables of its files."""

    model: Predictor
    accuracy: pd.DataFrame
    predictions: pd.DataFrame
    assessment: Assessment

    def save(self, path: str | Path) -> None:
        """Write the model file."""
        save_model(self.model, path)

    def __repr__(self) -> str:
        return training_summary(self.assessment)


@dataclass(frozen=True, repr=False, eq=False)
class TraitModels(ByTrait[TraitModel]):
    traits: dict[str, TraitModel]
    files: list[Path] = field(default_factory=list)


def train(*, folds: int | str | None = None, **keywords: Any) -> TraitModels:
    """Fit a model that predicts each trait, and measure its accuracy by cross-validation.

    Every flag of `snpgrove train` is a keyword, with `_` for `-`; arrays and DataFrames may stand
    in for files. Files are written only if `out` is given. Faulty input raises `InputError`.
    """
    options, folds = check_options_among(TRAIN_FLAGS, "train", keywords), parse_folds(folds)
    with open_session(options) as session:
        runner = session.runner
        cohort = load_cohort(options, session.scratch, runner)
        ancestry = find_ancestry(cohort, options, runner)
        if options.remove_outliers:
            cohort = without_outliers(cohort, ancestry.outliers)
        targets = find_targets(cohort, options, folds)
        judge = _Judge(cohort, ancestry, folds, runner)
        trainer = Trainer(cohort, ancestry, options, runner)
        found = {trained.target.name: judge.assess(trained) for trained in trainer.train(targets)}
        result = TraitModels({target.name: found[target.name] for target in targets})
        if options.out is not None:
            with session.publishing() as prefix:
                names = [name for trait in result.values() for name in _write(trait, prefix)]
            result.files.extend(Path(f"{options.out}.{n}").expanduser() for n in [*names, "log"])
        return result


@dataclass(frozen=True)
class _Judge:
    cohort: Cohort
    ancestry: Ancestry
    folds: int | str
    runner: Runner

    def assess(self, trained: Trained) -> TraitModel:
        target, binary = trained.target, bool(trained.target.classes)
        strata, tables, curves = self._strata(target), [], []
        for number, truth in enumerate(target.values):
            held_out = {name: values[number] for name, values in trained.held_out.items()}
            label = {"CLASS": target.classes[number]} if len(target.classes) > 1 else {}
            tables.append(accuracy_table(truth, held_out, strata, binary=binary).assign(**label))
            curves.append(calibration_table(truth, held_out[OURS]))
        accuracy, predictions = pd.concat(tables, ignore_index=True), self._predictions(trained)
        assessment = Assessment(
            model=trained.model,
            accuracy=accuracy,
            calibration=curves,
            weights=trained.weights,
            n_folds=len(target.fold_names),
            fold_column=self.folds if isinstance(self.folds, str) else None,
            n_axes=strata.axes.shape[1],
            n_candidates=int((predictions["FOLD"] == "NA").sum()),
        )
        return TraitModel(trained.model, accuracy, predictions, assessment)

    @cached_property
    def _clusters(self) -> Indices:
        return find_clusters(self.ancestry.axes * self.ancestry.lengths)

    def _strata(self, target: Target) -> Strata:
        samples = target.trait.samples
        groupings = {"families": pd.factorize(self.cohort.samples["FID"].iloc[samples])[0]}
        groupings["ancestry groups"] = self._clusters[samples]
        if isinstance(self.folds, str):
            groupings["folds"] = target.folds
        columns, axes = target.columns[:, samples].T, self.ancestry.axes[samples]
        return Strata(columns, axes, self._clusters[samples], groupings)

    def _predictions(self, trained: Trained) -> pd.DataFrame:
        """For every sample, from those of its line."""
        target, model, entries = trained.target, trained.model, self.cohort.entries
        table = predictions_table(model, apply_model(model, trained.inputs, self.runner))
        held_out = np.full((len(target.values), len(table)), np.nan)
        held_out[:, target.trait.samples] = trained.held_out[OURS]
        folds = np.full(len(table), "NA", object)
        folds[target.trait.samples] = np.array(target.fold_names, object)[target.folds]
        checks: dict[str, object] = {"ANCESTRY_GROUP": self._clusters + 1, "FOLD": folds}
        checks |= prediction_columns(held_out, model.classes, "HELD_OUT")
        by_entry = table.join(pd.DataFrame(checks)).iloc[entries["LINE"]].reset_index(drop=True)
        return entries[["FID", "IID"]].join(by_entry)


def _write(trait: TraitModel, prefix: str) -> list[str]:
    """Returns what follows the prefix in each file's name."""
    names = [
        f"{trait.model.file_stem}.{kind}" for kind in ("model", "cv.tsv", "predictions.tsv", "html")
    ]
    model, accuracy, predictions, page = (Path(f"{prefix}.{name}") for name in names)
    trait.save(model)
    write_table(trait.accuracy, accuracy)
    write_table(trait.predictions, predictions)
    page.write_text(training_page(trait.assessment), encoding="utf-8")
    return names
