"""ROC AUC of the config that `init` writes, beside Morgan fingerprints with a Tanimoto SVM on the same folds.

python -m benchmarks.fingerprints BBBP.csv
"""

import csv
import sys
from pathlib import Path

import numpy as np
from rdkit import Chem, rdBase
from rdkit.Chem import rdFingerprintGenerator

from benchmarks.timing import command, scratch
from gbs_runner.config.loading import load_config
from gbs_runner.experiment.featuring import make_features
from gbs_runner.experiment.scoring import Scorer, gbs_kernel, prepare
from gbs_runner.experiment.workload import make_workload
from gbs_runner.experiment.workspace import open_workspace
from gbs_runner.learning.kernels import Kernel, Term
from gbs_runner.learning.trainers import make_trainer
from gbs_runner.learning.validation import summarise
from gbs_runner.text import as_markdown, interval_text, score_text


def main(table: Path) -> None:
    folder = scratch()
    command("init", table, "-o", folder / "own.yaml")
    config = load_config(folder / "own.yaml", ["evaluation.metric=roc_auc", "evaluation.baselines=[wl_minmax,control]"])
    with table.open(newline="") as file, rdBase.BlockLogs():
        molecules = [Chem.MolFromSmiles(row["smiles"]) for row in csv.DictReader(file) if row["smiles"]]
    molecules, generator = list(filter(None, molecules)), rdFingerprintGenerator.GetMorganGenerator(2, fpSize=2048)

    with open_workspace(config, table.stem, folder) as workspace:
        workload, problem = make_workload(config, workspace), prepare(config, workspace)[1]
        if [own.GetNumHeavyAtoms() for own in molecules] != [graph.nodes for graph in workload.dataset.graphs]:
            raise SystemExit("The fingerprints and the graphs are not of the same molecules.")
        scorer, trainer = Scorer(workspace, problem), make_trainer(config.model, problem)
        ours = scorer.outcomes("gbs", gbs_kernel(make_features(workload), config), trainer)
        scores = scorer.with_baselines(ours, config, workload.shots)
        for name, fingerprint in (
            ("Morgan bits", generator.GetFingerprintAsNumPy),
            ("Morgan counts", generator.GetCountFingerprintAsNumPy),
        ):
            # On bits, the min-max kernel is Tanimoto's.
            kernel = Kernel([Term(name, np.array(list(map(fingerprint, molecules)), float), "minmax")])
            scores[name] = summarise(scorer.outcomes(name, kernel, trainer), problem, ours)
    rows = []
    for name, own in scores.items():
        p_value = f"{own['p_value']:.2g}" if "p_value" in own else ""
        rows.append([name, score_text("roc_auc", own["mean"]), interval_text("roc_auc", own["interval"]), p_value])
    print(as_markdown([[f"{len(molecules):,} molecules", "ROC AUC", "95% interval", "p against gbs"], *rows]), end="")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
