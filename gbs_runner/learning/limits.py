"""The sizes at which learning changes its method, so that time and memory stay in bounds."""

ITERATIVE_GRAPHS = 1_000  # above this, least squares iterates on many folds at once, instead of factorising each
SIZE_SVM_GRAPHS = 2_000  # above this, the size baseline is least squares on a few landmarks
USUAL_SVM_GRAPHS = 3_000  # above this, least squares is the default: it scores like the SVM in a fraction of the time
REFITTED_GRAPHS = 3_000  # above this, a kernel is fitted once for all folds, and kept in single precision
MAX_SOLVER_GRAPHS = 6_000  # above this, least squares is the only learner
MAX_GRAM_GRAPHS = 15_000  # above this, graphs are compared with landmarks, and not with each other
LANDMARKS = 4_096
DENSE_LANDMARKS = 512

_SOLVER_BYTES = 6e8


def usual_landmarks(graphs: int, *, dense: bool) -> int | None:
    """None where a Gram matrix is affordable. A few span a kernel on dense features, so it takes to them sooner."""
    if dense:
        return DENSE_LANDMARKS if graphs > MAX_SOLVER_GRAPHS else None
    return LANDMARKS if graphs > MAX_GRAM_GRAPHS else None


def kernel_bytes(graphs: int, *, dense: bool) -> float:
    """Roughly the most memory that a kernel and its learners take on two cores, without the features."""
    if graphs <= MAX_SOLVER_GRAPHS:
        return (40 if graphs <= REFITTED_GRAPHS else 24) * graphs**2
    return 4 * graphs * (usual_landmarks(graphs, dense=dense) or graphs) + _SOLVER_BYTES
