"""Draw the version space of a small synthetic problem, with the SVM and the Bayes point in it.

Run: python -m benchmarks.version_space_figure. It writes docs/images/version_space.png.
"""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.spatial import ConvexHull, HalfspaceIntersection
from sklearn.svm import SVC

from gbs_runner.learning.learners import BayesPointMachine

POINTS = np.array(
    [[-1.2, -0.3], [-1.3, 1.0], [0.1, 1.5], [-0.7, 1.3], [-0.9, -1.0], [1.5, -0.9], [0.5, -1.4], [1.0, -0.6]]
)
LABELS = np.repeat([1, -1], 4)
LIFTED = np.column_stack([POINTS, np.ones(len(POINTS))])  # a line is a normal (w₁, w₂, b) through the origin here
REACH = 1.8


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def draw_line(axes: Axes, normal: np.ndarray, **style: object) -> None:
    foot = -normal[2] * normal[:2] / (normal[:2] @ normal[:2])
    axes.axline(foot, foot + np.array([-normal[1], normal[0]]), **style)


def main() -> None:
    signed = unit(LIFTED) * LABELS[:, None]
    normals = unit(np.random.default_rng(0).standard_normal((400_000, 3)))
    samples = normals[(normals @ signed.T > 0).all(axis=1)]
    centre = unit(samples.mean(axis=0))
    # With each point mirrored as well, the widest margin passes through the origin.
    svm = SVC(kernel="linear", C=1e6).fit(np.vstack([signed, -signed]), np.repeat([1, -1], len(signed)))
    machine = BayesPointMachine(softness=0, n_hypotheses=200, fit_intercept=False, random_state=0).fit(LIFTED, LABELS)
    hypotheses = [
        ("SVM", svm.coef_[0], "#D55E00", "s", "-"),
        ("Bayes point (centre of mass)", centre, "#0072B2", "o", "-"),
        ("BayesPointMachine's estimate", machine.decision_function(np.eye(3)), "#009E73", "^", "--"),
    ]

    # On the plane that touches the sphere of normals at the centre, each training point is a straight wall.
    across = np.linalg.svd(centre[None])[2][1:]

    def project(normal: np.ndarray) -> np.ndarray:
        return normal @ across.T / (normal @ centre)[..., None]

    walls = np.column_stack([signed @ across.T, signed @ centre])
    corners = HalfspaceIntersection(-walls, np.zeros(2)).intersections

    figure = Figure(figsize=(10, 5), layout="constrained")
    data, space = figure.subplots(1, 2)
    for normal in samples[:60]:
        draw_line(data, normal, color="0.8", linewidth=0.6, zorder=1)
    data.scatter(*POINTS.T, s=70, c=np.where(LABELS > 0, "black", "white"), edgecolors="black", zorder=3)
    data.set(title="Data: each hypothesis is a line", xlim=(-REACH, REACH), ylim=(-REACH, REACH))

    space.fill(*corners[ConvexHull(corners).vertices].T, color="#FFF4D6", label="Version space")
    for wall in walls:
        draw_line(space, wall, color="black", linewidth=0.6)
    space.scatter(*project(samples[:300]).T, s=7, color="0.6", label="Sampled hypotheses")
    middle, half = (corners.max(axis=0) + corners.min(axis=0)) / 2, 0.55 * np.ptp(corners, axis=0).max()
    space.set(title="Hypotheses: each training point is a wall")
    space.set(xlim=(middle[0] - half, middle[0] + half), ylim=(middle[1] - half, middle[1] + half))

    for name, normal, colour, marker, dashes in hypotheses:
        draw_line(data, normal, color=colour, linewidth=2, linestyle=dashes)
        space.scatter(*project(normal), s=80, color=colour, marker=marker, edgecolors="white", label=name, zorder=3)
    for axes in (data, space):
        axes.set(aspect="equal", xticks=[], yticks=[])
    figure.legend(loc="outside lower center", ncols=5, frameon=False, columnspacing=1.2, handletextpad=0.4)
    figure.savefig(Path(__file__).parents[1] / "docs" / "images" / "version_space.png", dpi=110)


if __name__ == "__main__":
    main()
