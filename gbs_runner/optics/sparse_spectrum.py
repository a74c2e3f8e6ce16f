"""The spectrum of a large graph, by Lanczos's method, in time near linear in its edges. The results never vary."""

import numpy as np
from scipy.linalg import eigh_tridiagonal, eigvalsh_tridiagonal
from scipy.sparse import coo_array, csr_array, linalg

_LEADING = 12  # directions whose share of a trace is summed, not sampled
_PROBES = 12
_POWER_STEPS = 12
_RULE_STEPS = 32
_RADIUS_WORK = 3e8  # steps times entries, which only long, thin graphs use up
_RESTARTED_NODES = 2_000


def sparse_matrix(nodes: int, edges: np.ndarray, weights: np.ndarray) -> csr_array:
    """The symmetric matrix with these entries."""
    upper = coo_array((np.where(edges[:, 0] == edges[:, 1], weights / 2, weights), edges.T), (nodes, nodes)).tocsr()
    return upper + upper.T


def radius(matrix: csr_array, work: float = _RADIUS_WORK) -> float:
    """The largest absolute eigenvalue. Once `work` is used up, it is short by about 1 part in the steps squared."""
    nodes = matrix.shape[0]
    start = np.random.default_rng(0).uniform(0.5, 1.5, nodes)
    if nodes <= _RESTARTED_NODES:
        return float(abs(linalg.eigsh(matrix, k=1, v0=start, ncv=64, tol=1e-10, return_eigenvectors=False)[0]))
    # Restarts take quadratic time where the largest eigenvalues crowd together, as on a path.
    size = abs(matrix).max()
    lanczos, found = _Lanczos(matrix / (size or 1), start[:, None]), 0.0
    most, steps = max(500, int(work / (nodes + matrix.nnz))), 16
    while True:
        diagonal, beside = (part[0] for part in lanczos.run_to(steps))
        ends = [eigvalsh_tridiagonal(diagonal, beside, select="i", select_range=(end, end)) for end in (0, steps - 1)]
        before, found = found, float(np.abs(ends).max())
        if found - before <= 1e-14 * found or steps == most:
            return float(found * size)
        steps = min(steps + steps // 2, most)


def rule(matrix: csr_array) -> tuple[np.ndarray, np.ndarray]:
    """Points and shares whose weighted sum of f(point) is about Σ f(eigenvalue). For f(x) = x² it is exact.

    The leading directions count in full, and random signs sample the rest (Hutch++, arXiv:2010.09649).
    """
    nodes, top = matrix.shape[0], radius(matrix, work=0)
    if top == 0:
        return np.zeros(1), np.full(1, float(nodes))
    matrix, generator = matrix / top, np.random.default_rng(0)
    leading = generator.standard_normal((nodes, _LEADING))
    for _ in range(3):
        for _ in range(_POWER_STEPS):
            leading = matrix @ leading
        leading = np.linalg.qr(leading)[0]
    probes = generator.choice([-1.0, 1.0], (nodes, _PROBES))
    starts = np.hstack([leading, (probes - leading @ (leading.T @ probes)) / np.sqrt(_PROBES)])

    rules = [eigh_tridiagonal(*own) for own in zip(*_Lanczos(matrix, starts).run_to(_RULE_STEPS), strict=True)]
    points = np.array([values for values, _ in rules]).clip(-1, 1)
    shares = np.array([vectors[0] ** 2 for _, vectors in rules]) * (starts**2).sum(axis=0)[:, None]
    # The sum must grow without bound as a scale nears its true limit.
    points.flat[np.argmax(np.abs(points) * (shares > 1e-6))] = 1
    squares = (shares * points**2).sum(axis=1)
    if (sampled := squares[_LEADING:].sum()) > 1e-9:
        shares[_LEADING:] *= max(matrix.data @ matrix.data - squares[:_LEADING].sum(), 0) / sampled
    return points.ravel() * top, shares.ravel()


class _Lanczos:
    """The three-term recurrence from each column of `starts`, for a matrix whose entries are at most 1."""

    def __init__(self, matrix: csr_array, starts: np.ndarray) -> None:
        self._matrix, self._before = matrix, np.zeros_like(starts)
        self._vectors = starts / np.linalg.norm(starts, axis=0)
        self._diagonal: list[np.ndarray] = []
        self._beside = [np.zeros(starts.shape[1])]

    def run_to(self, steps: int) -> tuple[np.ndarray, np.ndarray]:
        """Each column's tridiagonal matrix of this size: its diagonal, and the entries beside it."""
        while len(self._diagonal) < steps:
            following = self._matrix @ self._vectors
            following -= np.multiply(self._before, self._beside[-1], out=self._before)
            self._diagonal.append(np.einsum("ij,ij->j", following, self._vectors))
            following -= np.multiply(self._vectors, self._diagonal[-1], out=self._before)
            norms = np.sqrt(np.einsum("ij,ij->j", following, following))
            self._beside.append(np.where(norms > 1e-9, norms, 0))  # a column whose space is spent stays at 0
            following *= (norms > 1e-9) / np.maximum(norms, 1e-9)
            self._before, self._vectors = self._vectors, following
        return np.array(self._diagonal).T, np.array(self._beside[1:-1]).T
